"""Everything that the reports write: e-mails, and the blocks that make them fast."""
