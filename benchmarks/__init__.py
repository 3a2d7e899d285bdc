"""Speed, as ratios against the usual Python recipes. Run one with `python -m benchmarks.NAME`."""
