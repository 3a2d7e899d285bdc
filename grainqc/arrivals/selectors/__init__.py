"""Everything that only reads: folders on disk, and which sample a file belongs to."""
