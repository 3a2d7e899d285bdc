"""The API for jobs and the system's status."""
