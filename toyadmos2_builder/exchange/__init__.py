"""Passing a benchmark on: exports and Zenodo."""
