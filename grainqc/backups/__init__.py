"""Back a lab up, restore it on either SQLite or PostgreSQL, and remove what it no longer needs."""
