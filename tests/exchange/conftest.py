import json
import os
import select
import shutil
import ssl
import subprocess
from functools import cache
from importlib import import_module
from pathlib import Path

import httpx
import pytest

from tests.builders import small_corpus
from tests.exchange.challenges import MACHINES, challenge_spec
from tests.exchange.publishing import TOKEN, Wire, build_into, open_spec
from tests.exchange.zenodo_fake import FakeZenodo
from toyadmos2_builder.exchange.release.assemble import make_release
from toyadmos2_builder.exchange.zenodo import connection

#: Loading the certificates for each new client would take most of these tests' time.
TLS_CONTEXT = cache(ssl.create_default_context)


@pytest.fixture(scope="session")
def invenio(tmp_path_factory):
    """Zenodo's real server software on loopback: its `url`, a `token` and a `cramped_token`."""
    if not (python := os.environ.get("TOYADMOS2_INVENIO_PYTHON")):
        pytest.skip("needs TOYADMOS2_INVENIO_PYTHON: see tests/exchange/invenio_server.py, or run .ci/run")
    home = tmp_path_factory.mktemp("invenio")
    command = [python, Path(__file__).with_name("invenio_server.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {**os.environ, "TMPDIR": str(home)}}
    with open(home / "log", "w") as log, subprocess.Popen(command, stderr=log, **pipes) as server:
        try:
            line = server.stdout.readline() if select.select([server.stdout], [], [], 600)[0] else None
            assert line, (home / "log").read_text()
            yield json.loads(line)
        finally:
            server.kill()


@pytest.fixture
def wire(monkeypatch):
    """Stands between httpx and the network. Only loopback can be reached, and pauses are noted instead of taken."""
    wire = Wire(httpx.HTTPTransport.handle_request)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda transport, request: wire.send(transport, request))
    monkeypatch.setattr(connection, "sleep", wire.pauses.append)
    monkeypatch.setattr(ssl, "create_default_context", TLS_CONTEXT)
    monkeypatch.setenv("ZENODO_TOKEN", TOKEN)
    return wire


@pytest.fixture
def zenodo(wire):
    """A server in memory, which answers every request in place of the network."""
    wire.fake = FakeZenodo()
    return wire.fake


@pytest.fixture(scope="session")
def open_corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("open-corpus"), seconds=0.25)


@pytest.fixture(scope="session")
def open_original(open_corpus, tmp_path_factory):
    """A scored benchmark whose audio may be passed on. Tests change only copies of it."""
    return build_into(tmp_path_factory.mktemp("open-benchmark"), open_corpus, open_spec(), score=True)


@pytest.fixture
def open_benchmark(open_original, tmp_path):
    return shutil.copytree(open_original, tmp_path / "bench")


@pytest.fixture(scope="session")
def made_releases():
    return {}


@pytest.fixture
def cached_releases(made_releases, tmp_path_factory, monkeypatch):
    """For tests that upload an unchanged `open_benchmark` many times: each of its releases is made only once."""

    def made_once(benchmark, folder, **options):
        key = repr({**options, "overrides": list(options["overrides"])})
        if key not in made_releases:
            made_releases[key] = make_release(benchmark, tmp_path_factory.mktemp("release"), **options)
        return made_releases[key]

    monkeypatch.setattr(import_module("toyadmos2_builder.exchange.publish"), "make_release", made_once)


@pytest.fixture(scope="session")
def challenge_corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("challenge-corpus"), machines=MACHINES, seconds=0.25)


@pytest.fixture(scope="session")
def challenge_original(challenge_corpus, tmp_path_factory):
    return build_into(tmp_path_factory.mktemp("challenge"), challenge_corpus, challenge_spec(), score=True)


@pytest.fixture
def challenge(challenge_original, tmp_path):
    return shutil.copytree(challenge_original, tmp_path / "bench")
