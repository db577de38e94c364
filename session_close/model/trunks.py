"""The usual names of a default branch, for when git does not say which it is."""

TRUNKS = ("main", "master", "trunk", "develop")  # the likeliest first
