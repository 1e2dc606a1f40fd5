"""Where the real recordings are, and the command line of the scripts that measure something on the drone's."""

import argparse
import logging
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared/data"
DRONE = DATA / "drone"
#: The spec that makes a benchmark of them.
EXAMPLE = Path(__file__).parents[1] / "examples/indexed.yaml"


def drone_arguments(description, **counts):
    """Read the recordings' folder, and an option for each of `counts`. Warnings are turned off."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("drone", type=Path)
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    logging.getLogger("toyadmos2_builder").setLevel(logging.ERROR)
    return parser.parse_args()
