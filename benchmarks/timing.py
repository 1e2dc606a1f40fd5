"""Time whole commands, start-up included, and watch their memory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BUILD = ("-m", "toyadmos2_builder", "build")


class Run(NamedTuple):
    seconds: float
    #: The most that any one of its processes held. Linux only.
    peak_mb: float


def run(*arguments, cache=None):
    """Run Python with these arguments, and with an empty cache unless one is given."""
    os.sync()
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "log"), "w+") as log:
        variables = os.environ | {"TOYADMOS2_CACHE": str(cache or scratch), "OMP_NUM_THREADS": "1"}
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([sys.executable, *map(str, arguments)], env=variables, stdout=log, stderr=log)
        with ThreadPoolExecutor(1) as waiter:
            ended = waiter.submit(lambda: (process.wait(), time.perf_counter())[1])
            while not wait([ended], 0.25).done:
                peak = max(peak, _high_water_kb(process.pid))
        seconds = ended.result() - start
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{arguments} failed:\n{log.read()}")
    return Run(seconds, peak * 1024 / 1e6)


def _high_water_kb(pid):
    marks = [0]
    with suppress(psutil.Error):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(OSError):
                marks += map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
    return max(marks)
