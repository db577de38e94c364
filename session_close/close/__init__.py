"""A close: from a session to a proposal, in seven phases. `pipeline` calls them, one module each."""
