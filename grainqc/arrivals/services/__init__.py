"""Everything that writes: watching folders, taking their files, the benches and the inbox."""
