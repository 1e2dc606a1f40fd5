"""Lustre without `flock` answers ENOSYS, and NFS without its lock daemon ENOLCK."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from ruamel.yaml import YAML

from tests.builders import small_corpus, small_spec
from tests.programs import run
from tests.render.helpers import contents, quick_build
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.benchmark.guard import locked

fcntl = pytest.importorskip("fcntl", reason="Windows can lock on every filesystem")

#: SQLite locks from C, so only a library that is loaded before libc can refuse it.
REFUSER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
int flock(int file, int operation) { errno = ANSWER; return -1; }
static int refuse(int file, int command, void *argument) {
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) { errno = ANSWER; return -1; }
    return ((int (*)(int, int, void *)) dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
}
int refuse32(int f, int c, void *a) __asm__("fcntl");
int refuse64(int f, int c, void *a) __asm__("fcntl64");
int refuse32(int f, int c, void *a) { return refuse(f, c, a); }
int refuse64(int f, int c, void *a) { return refuse(f, c, a); }
"""


@pytest.fixture(params=["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def no_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(getattr(errno, request.param), "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)


def take(folder):
    with locked(folder):
        return True


def test_the_lock_keeps_others_out_and_lets_its_holder_in(tmp_path, no_locks, monkeypatch):
    with ThreadPoolExecutor() as other:
        with locked(tmp_path):
            assert take(tmp_path)
            with pytest.raises(FolderError, match=r"is in use.*delete .*in-use.*without locks"):
                other.submit(take, tmp_path).result()
            monkeypatch.undo()
            with pytest.raises(FolderError, match="is in use"):
                other.submit(take, tmp_path).result()
        assert other.submit(take, tmp_path).result()


def test_the_way_round_a_lock_that_another_host_left(tmp_path, no_locks):
    with locked(tmp_path):
        (marker,) = (tmp_path / ".toyadmos2").iterdir()
    marker.write_text("1\nanother-host\n")
    with pytest.raises(FolderError, match=f"delete {marker}"):
        take(tmp_path)
    marker.unlink()
    assert take(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's LD_PRELOAD to take the locks away")
@pytest.mark.parametrize("answer", ["ENOSYS", "ENOLCK"])
def test_a_build_needs_no_locks_and_keeps_its_cache(tmp_path, answer):
    library = tmp_path / "refuse.so"
    run("cc", "-shared", "-fPIC", f"-DANSWER={answer}", "-xc", "-", "-o", library, "-ldl", given=REFUSER.encode())
    corpus = small_corpus(tmp_path / "corpus", seconds=0.1)
    YAML().dump(small_spec(), tmp_path / "spec.yaml")
    left = tmp_path / "cache/recordings/facts-dotfile.sqlite.lock"
    left.mkdir(parents=True)
    os.utime(left, (0, 0))
    script = "import sys, toyadmos2_builder as tb; tb.build(*sys.argv[1:], score=False, report=False, workers=1)"
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "spec.yaml", corpus, tmp_path / "out"],
        env=os.environ | {"LD_PRELOAD": str(library), "TOYADMOS2_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    quick_build(tmp_path / "spec.yaml", corpus, tmp_path / "plain")
    assert contents(tmp_path / "out") == contents(tmp_path / "plain")
    assert b"normal_00.wav" in left.with_suffix("").read_bytes()
