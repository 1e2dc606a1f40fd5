"""From a plan to WAVs and a manifest."""
