"""From a proposal to a write and back: its preview, the reviewer's choices, `apply` and `undo`."""
