"""What every other package may use: errors, text, words, shell scripts, files and settings."""
