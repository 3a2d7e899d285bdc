"""Everything that queues, runs or recovers jobs."""
