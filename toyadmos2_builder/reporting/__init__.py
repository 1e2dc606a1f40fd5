"""Pages that show a benchmark."""
