"""The classifiers that can be trained on kernel descriptors, a module for each recipe."""
