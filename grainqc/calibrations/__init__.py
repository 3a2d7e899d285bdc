"""Frozen datasets, training runs, and the versions of each model."""
