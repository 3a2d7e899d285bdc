"""The REST API of predictions, a sample's results, review and monitoring."""
