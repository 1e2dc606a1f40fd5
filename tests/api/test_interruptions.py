"""Real processes, really killed: local workers, the command itself, and the workers of a Dask cluster."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.builders import small_corpus, small_spec
from tests.programs import running, wait_until
from tests.render.helpers import quick_build
from toyadmos2_builder import load
from toyadmos2_builder.base import cluster
from toyadmos2_builder.base.errors import WorkerError
from toyadmos2_builder.base.workers import open_workers

DASK = str(Path(sys.executable).with_name("dask"))
#: Many SNRs make a build last long enough to be caught in the middle.
SPEC = small_spec(mix={"snr_db": ["clean", *range(-30, 30)], "level": 0.05})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("interruptions")
    small_corpus(root / "corpus", seconds=0.5, rate=48000)
    (root / "spec.json").write_text(json.dumps(SPEC))
    return root


@pytest.fixture(scope="module")
def content_id(root):
    return quick_build(SPEC, root / "corpus", root / "reference").benchmark.content_id


@contextmanager
def build_under_way(root, out, *options):
    command = (sys.executable, "-m", "toyadmos2_builder", "build", root / "spec.json", "--corpus", root / "corpus")
    with running(*command, "--out", out, "--no-score", "--no-report", *options, stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(out.glob(".toyadmos2/staged/*")) or process.poll() is not None)
        yield process


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("blow", ["a worker", "Ctrl-C", "the command"])
def test_a_killed_build_leaves_no_process_and_the_next_run_finishes_it(root, content_id, tmp_path, blow):
    with build_under_way(root, tmp_path, "--workers", 2) as process:
        children = psutil.Process(process.pid).children()
        if blow == "a worker":
            next(child for child in children if "LokyProcess" in " ".join(child.cmdline())).kill()
        elif blow == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        said = process.communicate(timeout=60)[1]
        wait_until(lambda: all(map(is_gone, children)), 30)
    if blow != "the command":
        assert process.returncode == 1
        assert ("died" if blow == "a worker" else "Aborted") in said
        assert "Traceback" not in said
    assert not (tmp_path / "manifest.parquet").exists()
    assert quick_build(SPEC, root / "corpus", tmp_path).benchmark.content_id == content_id


def dask_worker(address, folder, **options):
    flags = ("--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--no-dashboard", "--local-directory", folder)
    return running(DASK, "worker", address, *flags, "--dashboard-address", "127.0.0.1:0", cwd=folder, **options)


@contextmanager
def dask_scheduler(folder):
    flags = ("--host", "127.0.0.1", "--port", 0, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with running(DASK, "scheduler", *flags, "--scheduler-file", folder / "scheduler.json", cwd=folder):
        wait_until(
            lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text().endswith("}")
        )
        yield json.loads((folder / "scheduler.json").read_text())["address"]


def wait_for_workers(address, count):
    import distributed

    with distributed.Client(address, set_as_default=False) as client:
        wait_until(lambda: len(client.nthreads()) == count)


def test_a_cluster_builds_and_trains_the_same_even_if_a_worker_is_killed(root, content_id, tmp_path):
    with dask_scheduler(tmp_path) as address, dask_worker(address, tmp_path), dask_worker(address, tmp_path) as second:
        wait_for_workers(address, 2)
        with build_under_way(root, tmp_path / "out", "--scheduler", address) as process:
            second.kill()
            assert not (tmp_path / "out/manifest.parquet").exists()
            said = process.communicate(timeout=120)[1]
        assert process.returncode == 0, said
        assert load(tmp_path / "out").content_id == content_id

        results = [
            quick_build(small_spec(), root / "corpus", tmp_path / name, score=True, scheduler=scheduler).scores
            for name, scheduler in (("there", address), ("here", None))
        ]
        assert results[0].scores["ae"].frame.equals(results[1].scores["ae"].frame)


def test_an_unfit_worker_is_an_error_before_work_starts(root, tmp_path):
    (tmp_path / "old/toyadmos2_builder").mkdir(parents=True)
    (tmp_path / "old/toyadmos2_builder/__init__.py").write_text("__version__ = '0.0.1'")
    old = os.environ | {"PYTHONPATH": str(tmp_path / "old")}
    with dask_scheduler(tmp_path) as address, dask_worker(address, tmp_path, env=old):
        with pytest.raises(WorkerError, match=r"has toyadmos2-builder 0\.0\.1, not"):
            quick_build(SPEC, root / "corpus", tmp_path / "out", scheduler=address)
        assert not (tmp_path / "out").exists()
        # /proc/self is another folder in every process, as a disk that is not shared would be.
        if sys.platform == "linux":
            unseen = Path(f"/proc/self/task/{os.getpid()}")
            with pytest.raises(WorkerError, match=f"cannot see {unseen}"), open_workers(None, address, paths=[unseen]):
                pass


def test_a_scheduler_that_is_gone_or_idle_is_an_error(root, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_FIRST_WORKER_SECONDS", 0.2)
    with dask_scheduler(tmp_path) as address, pytest.raises(WorkerError, match="has had no worker"):
        quick_build(SPEC, root / "corpus", tmp_path / "out", scheduler=address)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(WorkerError, match="No Dask scheduler answers"):
        quick_build(SPEC, root / "corpus", tmp_path / "out", scheduler=address)
