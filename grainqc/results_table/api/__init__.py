"""The REST API for the results table and its saved views."""
