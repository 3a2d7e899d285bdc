"""Splits, training, metrics, intervals, explanation and model files, for every pipeline."""
