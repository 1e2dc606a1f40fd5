"""What the tests of releases, uploads and downloads share."""

import io
import json
import zipfile

import pyarrow.parquet as pq

from tests.builders import small_spec
from tests.render.helpers import contents, quick_build

TOKEN = "s3cr3tT0kenQ7wErTy"
SEED = 0xC7A91E5B3D8F06421BE97D35A08C4F62
FAKE = "https://127.0.0.1:1"
OPEN_SOURCES = [
    {"paths": "Pump/**", "licence": "CC-BY-4.0", "credit": "The pump lab", "redistribute": True},
    {"paths": "noise/*.wav", "licence": "CC0-1.0", "credit": "The noise lab", "redistribute": True},
]
CREDITS = {
    "title": "Small pumps",
    "licence": "CC-BY-4.0",
    "creators": [{"name": "Carberry, Josiah", "orcid": "0000-0002-1825-0097", "affiliation": "A lab"}],
}


def open_spec(**top_level):
    return small_spec(**{"seed": SEED, "publish": {**CREDITS, "sources": OPEN_SOURCES}, **top_level})


def build_into(out, corpus, spec, *, score=False):
    return quick_build(spec, corpus, out, score=score).benchmark.folder


def setting(key, value):
    return f"{key}={json.dumps(value)}"


def audio(folder):
    return {name: content for name, content in contents(folder).items() if name.startswith("audio/")}


def laid_open(content):
    """A file's bytes, followed by all that they hold in packed form: archive members, Parquet values and metadata."""
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return content + b"".join(laid_open(archive.read(name)) for name in archive.namelist())
    if content.startswith(b"PAR1"):
        table = pq.read_table(io.BytesIO(content))
        return content + repr((table.to_pydict(), table.schema.metadata)).encode()
    return content


class Killed(BaseException):
    """Stands for SIGKILL: nothing in the product catches it."""


class Wire:
    """Notes each request, and lets `fault(request, forward)` decide what becomes of it."""

    def __init__(self, network):
        self.network, self.fake, self.fault = network, None, None
        self.requests, self.pauses = [], []

    def send(self, transport, request):
        assert self.fake or request.url.host == "127.0.0.1", f"a test tried to reach {request.url}"
        request.read()
        self.requests.append(request)

        def forward():
            return self.fake.answer(request) if self.fake else self.network(transport, request)

        return self.fault(request, forward) if self.fault else forward()

    def once(self, method, ending, fault, times=1):
        """Let `fault` handle the next requests of this method whose path ends so."""
        left = [times]

        def sometimes(request, forward):
            if left[0] and request.method == method and request.url.path.endswith(ending):
                left[0] -= 1
                return fault(request, forward)
            return forward()

        self.fault = sometimes

    def files(self, method):
        """The names of the files whose content was sent (PUT) or asked for (GET)."""
        paths = [request.url.path.split("/") for request in self.requests if request.method == method]
        return [path[-2] for path in paths if path[-1] == "content"]


def kill_before(request, forward):
    raise Killed


def kill_after(request, forward):
    forward().read()
    raise Killed
