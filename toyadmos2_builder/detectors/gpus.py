"""This machine's GPUs: finding them without importing PyTorch here, and taking turns on them."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.detectors.base import require

if TYPE_CHECKING:
    from filelock import BaseFileLock

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
#: What an AMD GPU's driver provides. PyTorch for ROCm calls such a GPU `cuda` too.
_AMD_DEVICE = "/dev/kfd"
#: A driver is often installed where there is no GPU, so it is asked before PyTorch is loaded. A GPU counts if it can
#: multiply: one that is full, or too old for this PyTorch, cannot.
_SURVEY = f"""
import contextlib, ctypes, os
if os.path.exists({_AMD_DEVICE!r}) or ctypes.CDLL({_DRIVER!r}).cuInit(0) == 0:
    import torch
    for number in range(torch.cuda.device_count()):
        with contextlib.suppress(RuntimeError):
            ones = torch.ones(8, 8, device=f"cuda:{{number}}")
            if (ones @ ones).sum().item() == 512:
                print("gpu", f"cuda:{{number}}", getattr(torch.cuda.get_device_properties(number), "uuid", number))
"""
_WAIT_SECONDS = 0.2


class Gpu(NamedTuple):
    #: As PyTorch names it in this process.
    device: str
    #: The same in every process, whichever GPUs it may see.
    identity: str


@cache
def found() -> tuple[Gpu, ...]:
    """The GPUs that PyTorch can use. Without a GPU's driver, or a PyTorch for it, this takes milliseconds."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not _has_driver() or not _has_gpu_torch():
        return ()
    # Each survey takes some of every GPU's memory while it runs.
    with _lock("survey"):
        survey = subprocess.run([sys.executable, "-P", "-c", _SURVEY], capture_output=True, text=True, errors="replace")
    return tuple(Gpu(*line.split()[1:3]) for line in survey.stdout.splitlines() if line.startswith("gpu cuda:"))


def has_gpu() -> bool:
    return bool(found())


def require_gpu(is_there: bool) -> None:
    """Raise the `DetectorError` for a `device` of `cuda` that cannot be had."""
    expected = "cpu or auto, as PyTorch (from the 'torch' extra) finds no GPU where this trains"
    require(is_there, "device", "cuda", expected)


@contextmanager
def held_gpu() -> Iterator[str]:
    """Wait until a GPU is free of this user's other trainings, and give its name.

    Raises:
        DetectorError: there is none.
    """
    import filelock

    require_gpu(bool(gpus := found()))
    while True:
        for gpu in gpus:
            lock = _lock(gpu.identity)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                continue
            try:
                yield gpu.device
            finally:
                lock.release()
            return
        time.sleep(_WAIT_SECONDS)


def _lock(name: str) -> "BaseFileLock":
    """The system releases it when its process dies."""
    import filelock

    user = os.getuid() if os.name == "posix" else 0
    return filelock.FileLock(Path(tempfile.gettempdir(), f"toyadmos2-{user}-gpu-{safe_name(name)}.lock"))


def _has_driver() -> bool:
    with suppress(OSError):
        return os.path.exists(_AMD_DEVICE) or bool(ctypes.CDLL(_DRIVER))
    return False


def _has_gpu_torch() -> bool:
    try:
        return not metadata.version("torch").endswith("+cpu")
    except metadata.PackageNotFoundError:
        return False
