"""The REST API of training runs, models, comparisons, corrections, schedules and exclusions."""
