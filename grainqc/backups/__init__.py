"""Back a whole lab up to one file, and restore it, on either SQLite or PostgreSQL."""
