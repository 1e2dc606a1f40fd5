"""The differences between two benchmarks."""
