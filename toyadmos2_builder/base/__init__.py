"""What every layer needs: errors, safe files, progress and workers."""
