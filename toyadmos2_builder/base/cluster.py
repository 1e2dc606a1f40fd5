"""A Dask cluster as an executor, once its workers are known to be fit for the job."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.errors import WorkerError
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.base.version import VERSION

_CONNECT_SECONDS = 10
#: A batch system may take a while to start the first worker.
_FIRST_WORKER_SECONDS = 120
#: Samples may differ between releases of these.
_LIBRARIES = ("soxr", "resampy", "soundfile", "av")


class Cluster(Executor):
    """Sends tasks to a `distributed.Client`. Dask runs a task again if its worker dies."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)

    @property
    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._client.status != "running":
            raise BrokenExecutor
        return self._executor.submit(_run_if_same_version, VERSION, fn, *args, **kwargs)

    def ask_each(self, question: Callable[[], Any]) -> list[Any]:
        """Every worker's answer."""
        return list(self._client.run(question).values())

    def check(self, paths: Sequence[Path]) -> None:
        """Raise `WorkerError` unless every worker has our releases and sees `paths`."""
        # A mount point is there on every node, mounted or not, so look for something inside a folder.
        probes = {
            str(path): str(next(path.iterdir(), path) if path.is_dir() else path) for path in map(Path.absolute, paths)
        }
        libraries = _LIBRARIES

        # Being local, this function travels by value, and so runs on a worker that lacks our package.
        def survey() -> tuple[dict[str, str], list[str]]:
            import importlib
            import importlib.metadata

            try:
                releases = {"toyadmos2-builder": importlib.import_module("toyadmos2_builder").__version__}
                releases |= {name: importlib.metadata.version(name) for name in libraries}
            except ImportError:
                releases = {"toyadmos2-builder": "none, or not all that it needs"}
            return releases, [path for path, probe in probes.items() if not os.path.lexists(probe)]

        ours, _ = survey()
        faults = []
        for address, (releases, unseen) in sorted(self._client.run(survey).items()):
            faults += [
                f"{address} has {name} {it}, not {ours[name]}" for name, it in releases.items() if it != ours[name]
            ]
            faults += [f"{address} cannot see {path}" for path in unseen]
        if faults:
            raise WorkerError(
                "The cluster's workers are not fit for this job:",
                faults,
                "Give every worker this environment, and these folders under the same paths.",
                shown=10,
            )


def _run_if_same_version(expected: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Workers may join after the check, so each task carries its version."""
    if expected != VERSION:
        raise WorkerError(
            f"A worker joined with toyadmos2-builder {VERSION}, not {expected}. Give it this environment."
        )
    return function(*args, **kwargs)


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """Connect to a scheduler that has, or soon gets, a worker.

    Raises:
        WorkerError: the scheduler does not answer, no worker comes, or a task kills every worker that tries it.
    """
    require_extra("dask", "--scheduler", "distributed")
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that `dask scheduler` printed, "
            "such as tcp://node:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise WorkerError(
                f"The scheduler at {scheduler} has had no worker for {_FIRST_WORKER_SECONDS} s. "
                f"Start some with `dask worker {scheduler}`, then run this again."
            ) from None
        try:
            yield Cluster(client)
        except distributed.KilledWorker:
            raise WorkerError(
                "A task ended every worker that tried it, most likely for lack of memory. Finished work is kept: "
                "give the workers more memory, and run the same command again."
            ) from None
