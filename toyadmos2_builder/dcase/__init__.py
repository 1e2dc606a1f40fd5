"""DCASE Task 2 names and score files."""
