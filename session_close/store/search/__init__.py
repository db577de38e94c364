"""The disposable full-text index: its words, its file, its scores and its ranking."""
