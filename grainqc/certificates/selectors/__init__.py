"""Everything that only reads: a sample's readings are judged, which gives the verdict and its statement."""
