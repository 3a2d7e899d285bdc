"""What every app shares: records with a history, their pages and API, stored files."""
