"""The REST API for management reports and their schedules."""
