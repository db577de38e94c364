"""Frozen values that pass between the phases.

What the hooks touch is a NamedTuple, because importing msgspec would use up half of a hook's start-up budget.
"""
