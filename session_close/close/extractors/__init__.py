"""EXTRACT's logic: the brief, the rubric, and the models that turn a session into events."""
