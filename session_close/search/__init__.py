"""Search over facts, their history, session records and kept conversations, and the store's counts."""
