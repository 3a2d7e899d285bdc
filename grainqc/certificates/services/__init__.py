"""Everything that writes deliveries, specifications and certificates."""
