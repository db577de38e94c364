"""What git knows. Only `run` starts git: `ask` puts single questions to it, and `checkout` reads its files."""
