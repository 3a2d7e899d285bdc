"""The API for watched folders, benches and the inbox."""
