"""The command line of the scripts that measure something on the drone recordings."""

import argparse
import logging
from pathlib import Path


def drone_arguments(description, **counts):
    """Read the recordings' folder, and an option for each of `counts`. Warnings are turned off."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("drone", type=Path)
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    logging.getLogger("toyadmos2_builder").setLevel(logging.ERROR)
    return parser.parse_args()
