"""Random drawn scenes with known outlines, on which the network that finds kernels is trained.

They imitate no one crop. Shapes, colours, light, backgrounds and clutter vary more widely than in real
pictures, so that real pictures fall within their range.
"""
