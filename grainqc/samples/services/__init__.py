"""Everything that writes lab values and sheet imports, and the sample lock."""
