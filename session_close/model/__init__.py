"""Frozen values that pass between the phases."""
