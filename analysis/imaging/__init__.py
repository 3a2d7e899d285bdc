"""Foreground, colour and texture measures that the pipelines share."""
