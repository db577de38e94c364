"""RECONCILE's logic: checking events against the evidence, and merging them into memory as changes."""
