"""The REST API for captures and instruments."""
