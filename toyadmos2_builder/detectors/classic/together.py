"""Train autoencoders together on a GPU, as fast as works there. This module does not import PyTorch."""

import itertools
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import IO

from toyadmos2_builder.base.progress import log
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.classic.lesson import Lesson, TrainerState

#: A step has this many lanes, however many are in use, unless their arrays would take more than `_STEP_BYTES`.
LANES = 8
_STEP_BYTES = 2**30
#: From so many steps on, compiling should save more time than it takes.
COMPILED_STEPS = 30_000
#: The process's exit statuses. With either, it has written the reason in place of the states.
FAILED, OUT_OF_MEMORY = 70, 75
_ON_THE_CPU = "To train on the CPU, give --option device=cpu, or set CUDA_VISIBLE_DEVICES to nothing."


class Pace(StrEnum):
    """The ways to take a step, fastest first. The first is also captured, and multiplies in TF32."""

    COMPILED = "compiled"
    CAPTURED = "captured"
    PLAIN = "plain"


def lane_count(widths: Sequence[int], batch_size: int) -> int:
    """It follows from the options alone, since a step's shape decides its last bits."""
    parameters = sum(inputs * units for inputs, units in itertools.pairwise(widths))
    return max(1, min(LANES, _STEP_BYTES // (4 * (12 * parameters + 6 * batch_size * sum(widths)))))


def learn_together(lessons: Sequence[Lesson], device: str) -> list[TrainerState]:
    """Finish up to `lane_count` lessons of one shape and batch size, on a device that the caller holds.

    Raises:
        DetectorError: one lesson alone is too much for the GPU's free memory, or no pace gives NumPy's steps.
    """
    states: dict[Lesson, TrainerState] = {}
    # A lesson's pace goes by its own length, so that the lessons beside it change none of its bits.
    for paces, is_long in ((list(Pace), True), (list(Pace)[1:], False)):
        if own := [lesson for lesson in lessons if (lesson.steps >= COMPILED_STEPS) == is_long]:
            states.update(zip(own, _learned(own, device, paces), strict=True))
    return [states[lesson] for lesson in lessons]


def _learned(lessons: Sequence[Lesson], device: str, paces: Sequence[Pace]) -> list[TrainerState]:
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "said"), "w+", errors="replace") as said:
        out = Path(scratch, "states")
        status = _run(lessons, device, paces[0], out, said)
        if status == 0:
            return pickle.loads(out.read_bytes())
        said.seek(0)
        last = said.read().strip().rpartition("\n")[2]
        reason = out.read_text(encoding="utf-8") if status == FAILED else f"it ended with status {status}. {last}"
    if status == OUT_OF_MEMORY and (half := len(lessons) // 2):
        return _learned(lessons[:half], device, paces) + _learned(lessons[half:], device, paces)
    reason = "the GPU has too little free memory" if status == OUT_OF_MEMORY else reason[:300].rstrip(". ")
    if len(paces) == 1:
        raise DetectorError(f"training on {device} failed: {reason}. {_ON_THE_CPU}")
    log.warning("The %s step failed on %s (%s). The slower %s step takes over.", paces[0], device, reason, paces[1])
    return _learned(lessons, device, paces[1:])


def _run(lessons: Sequence[Lesson], device: str, pace: Pace, out: Path, said: IO[str]) -> int:
    """Dask's workers may not have `multiprocessing` children, so this is a plain subprocess."""
    count = lane_count(lessons[0].widths, lessons[0].batch_size)
    command = [sys.executable, "-P", "-m", f"{__package__}.lane_process", device, pace, str(count), str(out)]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    variables = os.environ | threads | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=said, stderr=said, env=variables)
    assert process.stdin is not None
    try:
        # If it has ended already, its status says why.
        with suppress(OSError):
            pickle.dump(lessons, process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
        return process.wait()
    finally:
        process.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()
