"""The process that `together` starts to train lessons on a GPU. All that needs CUDA to run is here.

It is a process of its own so that the caller keeps no CUDA context, no TF32 setting, and no stream that a failed
capture has spoilt. Its arguments are the device, the pace, the number of lanes, and the file for the states,
or for the reason why there are none.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from toyadmos2_builder.detectors.classic.lanes import Lanes, Stepper, stepped
from toyadmos2_builder.detectors.classic.lesson import Lesson, TrainerState
from toyadmos2_builder.detectors.classic.lockstep import learn_in_lanes
from toyadmos2_builder.detectors.classic.together import FAILED, OUT_OF_MEMORY, Pace

_WARM_UP_STEPS = 3
#: What the allocator and the driver say, and what cuBLAS says.
_NO_MEMORY = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED")


def learn(lessons: Sequence[Lesson], count: int, device: str, pace: Pace) -> list[TrainerState]:
    """Train in `count` lanes. A CUDA device must be the current one."""
    torch.set_float32_matmul_precision("high" if pace == Pace.COMPILED and device != "cpu" else "highest")
    lanes = Lanes(lessons, count, device, _compiled() if pace == Pace.COMPILED else stepped)
    return learn_in_lanes(lessons, lanes, lanes.step if pace == Pace.PLAIN or device == "cpu" else _captured(lanes))


def _compiled() -> Stepper:
    from torch._inductor import list_options

    # Otherwise kernels are chosen by timing them, and the order of sums would change from run to run.
    options: dict[str, Any] = {"deterministic": True} if "deterministic" in list_options() else {}
    return torch.compile(stepped, fullgraph=True, dynamic=False, options=options)


def _captured(lanes: Lanes) -> Callable[[], None]:
    """A step as one CUDA graph. The warm-up compiles, which a capture must not. No lane has a batch yet."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(_WARM_UP_STEPS):
            lanes.step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        lanes.step()
    return graph.replay


def main(device: str, pace: str, count: str, out: str) -> None:
    lessons = pickle.load(sys.stdin.buffer)
    if os.name == "posix":
        threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        if device != "cpu":
            torch.cuda.set_device(device)
        Path(out).write_bytes(pickle.dumps(learn(lessons, int(count), device, Pace(pace))))
    except Exception as error:
        # The compiler's errors run over many lines, and end with advice on debugging.
        said = " ".join(str(error).split("\n\n")[0].split())
        Path(out).write_text(f"{type(error).__name__}: {said}", encoding="utf-8", errors="replace")
        sys.exit(OUT_OF_MEMORY if is_out_of_memory(error) else FAILED)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Only PyTorch's allocator has a class for it, and the compiler or a capture may put its own error on top."""
    if error is None:
        return False
    return any(words in str(error) for words in _NO_MEMORY) or is_out_of_memory(error.__context__)


def _end_with_parent() -> None:
    """The parent holds our input open, and writes no more to it."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
