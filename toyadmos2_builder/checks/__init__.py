"""Validation, the audit, and differences between benchmarks."""
