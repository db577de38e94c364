"""Which project a folder, a name or a session belongs to. Only `register` writes."""
