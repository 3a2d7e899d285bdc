"""Crops, sieves, lots, samples and what the lab measures on them."""
