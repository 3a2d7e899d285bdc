"""A whole lab in one file, and back again, whichever database either side has."""
