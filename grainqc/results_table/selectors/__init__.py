"""Read-only queries: the columns, rows and means of the results table."""
