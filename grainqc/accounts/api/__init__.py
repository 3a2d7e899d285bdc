"""The API for users and tokens."""
