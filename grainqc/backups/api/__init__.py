"""The API for scheduled backups."""
