"""Recall: finding the lines of memory that bear on what an agent is doing.

The tool hook runs this at every call, and has about two Python starts of time. So only `cues`, which is needed to
build the index, may import more than `os`, `re` and `json`: not even `typing` or `pathlib`.
"""
