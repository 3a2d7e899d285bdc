"""Instruments, uploaded scans and spectra (captures), their extractions, and people's labels."""
