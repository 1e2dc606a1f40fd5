"""Workbooks of the official ToyADMOS2 mixer."""
