"""Specs: reading, checking and resolving them."""
