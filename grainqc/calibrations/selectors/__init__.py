"""Everything that only reads models, their reports and the data that they learn from."""
