"""Hand-written rules that separate objects from the background and from each other."""
