"""What the commands do, each readable from top to bottom."""
