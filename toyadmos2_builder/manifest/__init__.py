"""The manifest, and the benchmark folder around it."""
