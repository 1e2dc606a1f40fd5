"""Run the benchmarks of docs/performance.md: `python -m benchmarks [NAME]...`. Run them on an idle machine."""

import subprocess
import sys

NAMES = (
    "rendering",
    "scenes",
    "scale",
    "copies",
    "cataloguing",
    "validating",
    "trees",
    "ranking",
    "training",
    "reporting",
    "table3",
)

for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
