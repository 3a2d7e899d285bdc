"""Importing sheets of lab values. docs/lab-values.md says what is understood."""
