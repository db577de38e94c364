"""Looking after a memory between closes: remember, show, browse, why, tidy, check and forget."""
