"""Specifications, verdicts and signed certificates."""
