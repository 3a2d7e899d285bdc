"""The REST API for comparing the spectra of cultivars."""
