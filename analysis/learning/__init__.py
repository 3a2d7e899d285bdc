"""Datasets, splits, training, metrics, explanation and model files, shared by all pipelines."""
