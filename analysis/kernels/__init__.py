"""Scans of loose kernels: find them, measure them, tell sound from damaged."""
