"""Setting agents up with the skill, the hooks and the MCP server, taking exactly that out again, and `doctor`."""
