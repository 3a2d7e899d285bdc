"""Work done by the workers: the job row, its claim, its heartbeat and the sweep."""
