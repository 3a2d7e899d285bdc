"""Template filters for the pages of models."""
