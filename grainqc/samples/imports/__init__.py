"""Parse a sheet of lab values and plan its import. docs/lab-values.md describes the accepted layouts.

Nothing here writes to the database: `samples.services.imports` does that.
"""
