"""Metrics and their intervals, on plain arrays."""
