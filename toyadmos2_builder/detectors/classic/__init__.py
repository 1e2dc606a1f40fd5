"""The detectors that need no PyTorch."""
