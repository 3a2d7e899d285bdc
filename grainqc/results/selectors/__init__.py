"""Everything that only reads predictions, and what is computed from them when read."""
