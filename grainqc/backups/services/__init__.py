"""Everything that writes, restores or removes backups and unused data."""
