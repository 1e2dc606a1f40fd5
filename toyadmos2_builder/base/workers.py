"""The one seam for parallel work: a `concurrent.futures.Executor`, local or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TypeVar

from toyadmos2_builder.base.cluster import Cluster, connect
from toyadmos2_builder.base.errors import BuilderError, WorkerError
from toyadmos2_builder.base.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # loky restarts a worker whose memory has grown, which training does by design.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}


@dataclass(frozen=True)
class Workers:
    """An executor of your own. Pass it to a function as `workers`, in place of a number. It is left running.

    Args:
        executor: a `concurrent.futures.Executor`. With None, the tasks run in this process.
        count: how many tasks the executor runs at once.
    """

    executor: Executor | None = None
    count: int = 1

    @property
    def are_remote(self) -> bool:
        return isinstance(self.executor, Cluster)

    def check_visible(self, paths: Sequence[Path]) -> None:
        """Raise `WorkerError` if the workers are a cluster's, and one cannot see `paths` or has other releases."""
        if isinstance(self.executor, Cluster):
            self.executor.check(paths)

    def all_say(self, question: Callable[[], bool]) -> bool:
        """Whether a question about a machine is true wherever the workers are."""
        return all(self.executor.ask_each(question)) if isinstance(self.executor, Cluster) else question()

    def preload(self, module: str) -> None:
        """Have local workers start and import a module now, while this process is busy with something else."""
        if self.executor is not None and not isinstance(self.executor, Cluster):
            for _ in range(self.count):
                self.executor.submit(_load, module)

    def run(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result]]:
        """Yield each task with its result, as they finish. Only a few tasks wait in the executor at a time.

        Raises:
            WorkerError: a worker died.
        """
        if self.executor is None:
            yield from ((task, function(task)) for task in tasks)
            return
        waiting = iter(tasks)
        running: dict[Future[Result], Task] = {}
        # A cluster may grow while it works.
        window = max(2 * self.count + 1, 256 if isinstance(self.executor, Cluster) else 0)
        try:
            while True:
                for task in islice(waiting, window - len(running)):
                    running[self.executor.submit(function, task)] = task
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        except (BrokenExecutor, CancelledError):
            raise WorkerError(
                "A worker or its scheduler died; it was killed or ran out of memory. Finished work is kept: "
                "run the same command again, with fewer --workers if memory is short."
            ) from None

    def map(
        self, function: Callable[[Task], Result], items: Sequence[Task], doing: str, most: int
    ) -> Iterator[tuple[Task, Result]]:
        """As `run`, with a progress bar unless `doing` is empty. A task is up to `most` items: fewer keep all busy."""
        size = max(1, min(most, len(items) // (4 * self.count)))
        batches = (items[start : start + size] for start in range(0, len(items), size))
        with progress(doing, len(items) if doing else 0) as advance:
            for batch, results in self.run(partial(_each, function), batches):
                yield from zip(batch, results, strict=True)
                advance(len(batch))


@contextmanager
def open_workers(
    workers: int | Workers | None = None, scheduler: str | None = None, *, paths: Sequence[Path] = ()
) -> Iterator[Workers]:
    """Start workers, and end them when the block ends.

    Args:
        workers: how many local processes; by default one per core. With 1, work runs in this process. `Workers` that
            are already open, or that wrap an executor of your own, are passed through and left running.
        scheduler: the address of a Dask scheduler, to use in place of local processes.
        paths: what the workers of a cluster must be able to see.
    """
    if isinstance(workers, Workers):
        workers.check_visible(paths)
        yield workers
    elif scheduler is not None:
        with connect(scheduler) as cluster:
            cluster.check(paths)
            yield Workers(cluster, cluster.threads)
    elif workers is not None and workers < 1:
        raise BuilderError(f"workers is {workers}; expected 1 or more. Leave it out to use every core.")
    else:
        # loky starts clean processes without running the caller's script again, so scripts need no __main__ guard.
        import loky

        count = workers or loky.cpu_count()
        if count == 1:
            yield Workers()
            return
        pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT)
        try:
            yield Workers(pool, count)
        finally:
            pool.shutdown(kill_workers=True)


def _each(function: Callable[[Task], Result], items: Sequence[Task]) -> list[Result]:
    return list(map(function, items))


def _load(module: str) -> None:
    import_module(module)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
