"""The interfaces for programs: the Python API, live sessions, and the servers for HTTP and MCP."""
