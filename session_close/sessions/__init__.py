"""Sessions between closes: taking them in without a model, their records, and which are still open."""
