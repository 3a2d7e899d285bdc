"""Predictions, their review, and the tables that follow from them."""
