"""Find the objects in a picture with a small U-Net, and trace their outlines."""
