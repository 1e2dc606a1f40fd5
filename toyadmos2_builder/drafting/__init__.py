"""Draft a spec for a corpus: labels and patterns from its names, and domains and counts that it can meet."""
