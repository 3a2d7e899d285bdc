"""Image processing that the pipelines share: segmentation, colour, texture and previews."""
