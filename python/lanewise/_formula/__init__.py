"""Formulas: the decorator, and the calls that are not plainly on arrays."""
