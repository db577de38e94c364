"""Getting memory to an agent: the resume, recall by cue, and the snapshot from which the hooks give both."""
