"""The benchmark folder: its manifest, its WAVs, its results, and the guard on any folder that we write."""
