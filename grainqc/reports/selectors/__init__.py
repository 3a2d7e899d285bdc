"""Everything that only reads: SQL sums give a report's figures, from which the report is built."""
