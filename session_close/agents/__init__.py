"""The coding agents that we work with. Each has one module, with its record and the reader of its transcripts."""
