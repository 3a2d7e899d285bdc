"""Everything that writes training runs, model versions, comparisons, corrections and schedules."""
