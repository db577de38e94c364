"""IDENTIFY, and everything that is only read: transcripts, git, the hosts' folders."""
