"""What git knows. Only `run` starts git, and `checkout` answers from git's files without starting it."""
