"""Hand-written rules that find the kernels of a picture. Nothing here computes descriptors."""
