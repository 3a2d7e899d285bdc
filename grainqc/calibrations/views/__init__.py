"""The pages of training runs, models and schedules, a module per subject."""
