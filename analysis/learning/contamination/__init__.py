"""From labels, audits and a model's calls to each class's share, with its interval."""
