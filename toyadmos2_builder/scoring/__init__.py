"""Running detectors on a benchmark."""
