"""Make a published tree a benchmark: the same samples, the same split and the same names, faults included."""
