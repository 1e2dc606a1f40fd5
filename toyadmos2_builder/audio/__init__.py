"""Arrays: decoding, resampling, mixing and features."""
