"""Files that arrive by themselves: watched folders, the benches and the inbox."""
