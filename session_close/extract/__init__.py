"""EXTRACT: the brief, the rubric and the extractors that turn a session into events."""
