"""UMAP maps of a benchmark, and the numbers that stand beside them."""
