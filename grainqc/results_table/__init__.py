"""The results table: a row per sample, with its means, charts and exports."""
