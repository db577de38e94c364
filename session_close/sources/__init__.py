"""What is only read: transcripts, and the hosts' folders."""
