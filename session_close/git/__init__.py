"""What git knows. Only `run` starts git, and nothing here fetches."""
