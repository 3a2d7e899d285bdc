"""Keeping a model in use right: alarms, corrections, challengers and what to measure next."""
