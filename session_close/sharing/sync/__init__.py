"""`sync`: keeping one person's machines alike through a git remote."""
