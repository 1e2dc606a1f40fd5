"""What makes the manual: the generators of its three reference pages, and the settings of its site."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
