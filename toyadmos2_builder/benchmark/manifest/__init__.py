"""The manifest: its columns, its identity, and its earlier formats."""
