"""Running detectors on a benchmark, and evaluating anyone's scores."""
