"""Instruments, what they capture, what is extracted from it, and the labels that people give."""
