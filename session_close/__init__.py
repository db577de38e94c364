"""Reviewed, evidenced project memory for coding agents."""
