"""Read a weighbridge's sheet, and preview what it would do. `services.weighbridge` stores it."""
