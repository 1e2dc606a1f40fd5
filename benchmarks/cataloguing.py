"""How long 300,000 files with ToyADMOS2's names take to catalog, against a tenth as many and a bare listing."""

import os
import tempfile
import time
from pathlib import Path

from toyadmos2_builder import catalog

FILES = 300_000


def write_names(root: Path, files: int) -> None:
    """Empty files will do, since none is opened."""
    for number in range(files):
        rest, microphone = divmod(number, 5)
        series, take = divmod(rest, 200)
        folder = root / "ToyCar" / ("anomaly" if series % 3 else "normal")
        machine = f"{series:03}-car{'ABCDE'[series % 5]}{series % 2 + 1}-speed{series % 5 + 1}"
        name = f"CA{machine}-a-damageL" if series % 3 else f"CN{machine}"
        if not take and not microphone:
            folder.mkdir(parents=True, exist_ok=True)
        os.close(os.open(f"{folder}/{name}_mic{microphone + 1}_{take:05}.mp4", os.O_CREAT))


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_names(small, FILES // 10)
        write_names(large, FILES)
        _, listing, _ = timed(lambda: sum(len(names) for _, _, names in os.walk(large)))
        _, tenth, tenth_cpu = timed(lambda: catalog(small))
        found, whole, cpu = timed(lambda: catalog(large))
    assert len(found.rows) == FILES
    print(f"{FILES:,} files: {whole:.2f} s ({cpu:.2f} s of CPU); the target is under 10 s")
    print(f"  {whole / tenth:.1f} times as long as {FILES // 10:,} files ({cpu / tenth_cpu:.1f} by CPU)")
    print(f"  {whole / listing:.1f} times as long as listing the folders")


if __name__ == "__main__":
    main()
