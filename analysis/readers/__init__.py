"""Read pictures, ENVI cubes, tables and zips, and refuse damaged ones with a clear message."""
