"""Keeping models right: retraining, comparing, correcting, and moving them between labs."""
