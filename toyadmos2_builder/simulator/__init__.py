"""A synthetic corpus in ToyADMOS2's layout."""
