"""From anyone's scores to figures with intervals."""
