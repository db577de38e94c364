"""RECONCILE: check events against the evidence and merge them into memory. Pure."""
