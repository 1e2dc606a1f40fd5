"""The time and size of the report, for `table3` at full size and for a benchmark at every limit of the page.

The manifests, scores and audio are made up. Every WAV is a link to 12 s of white noise.
"""

import tempfile
import time
from pathlib import Path

from tests.reporting.made_up import crowded_spec, made_up_benchmark, made_up_results
from toyadmos2_builder import load_spec, report


def main():
    for name, spec, noise_steps in (("table3", load_spec("table3"), 33), ("at every limit", crowded_spec(), 8000)):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = made_up_results(made_up_benchmark(Path(scratch), spec, noise_steps=noise_steps))
            start = time.process_time()
            size = report(scratch).stat().st_size
            seconds = time.process_time() - start
            print(f"report, {name}: {len(benchmark.clips):,} WAVs, {seconds:.1f} CPU s, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
