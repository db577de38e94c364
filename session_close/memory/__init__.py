"""A project's memory: its set of files, their history, and what git shows to be out of date in them."""
