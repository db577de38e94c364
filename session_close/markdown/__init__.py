"""Markdown files as sections and items, exact edits to them, and their three-way merge. All of it is pure."""
