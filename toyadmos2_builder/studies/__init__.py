"""Questions that take many benchmarks to answer: sweeps, and calibration."""
