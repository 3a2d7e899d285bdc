"""Speed, as ratios against the usual Python recipes. `python -m benchmarks [NAME...]` runs them."""
