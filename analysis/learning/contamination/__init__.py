"""Estimate each class's share of a sample, with its interval, from labels, audits and predictions."""
