"""READ: markdown memory files as sections and items, and exact edits to them. Pure."""
