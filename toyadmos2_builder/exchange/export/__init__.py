"""Trees that other tools read."""
