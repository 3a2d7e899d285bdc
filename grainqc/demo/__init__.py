"""A simulated lab, made through the same services and pipelines as a real one."""
