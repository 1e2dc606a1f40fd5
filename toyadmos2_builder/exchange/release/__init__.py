"""A release: the flat folder of files that a record holds. It depends on the benchmark alone."""
