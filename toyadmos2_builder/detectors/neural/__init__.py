"""The detectors that need PyTorch, and the pieces that they share."""
