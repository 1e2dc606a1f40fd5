"""What there is to select from: files, their names, and their levels."""
