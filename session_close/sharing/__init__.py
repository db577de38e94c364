"""One memory in several places: a team's through its repository, and one person's through `sync`."""
