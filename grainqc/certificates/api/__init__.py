"""The REST API for specifications, deliveries, verdicts and certificates."""
