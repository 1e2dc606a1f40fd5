"""InvenioRDM's record API in memory, with the ways of Zenodo that the real test server lacks.

Those are ids of digits, a search of the account's drafts, and the Accept and Content-Length that it insists on.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cache

import httpx

from tests.exchange.publishing import TOKEN

RECORD_JSON = "application/vnd.inveniordm.v1+json"


@cache
def md5_of(content):
    return hashlib.md5(content).hexdigest()


@dataclass
class Stored:
    id: str
    concept: str
    index: int = 1
    published: bool = False
    metadata: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    pending: dict = field(default_factory=dict)

    def entry(self, key):
        if key in self.pending:
            return {"key": key, "status": "pending"}
        md5 = md5_of(self.files[key])
        return {"key": key, "status": "completed", "size": len(self.files[key]), "checksum": f"md5:{md5}"}

    def body(self):
        return {
            "id": self.id,
            "metadata": self.metadata,
            "versions": {"index": self.index},
            "pids": {"doi": {"identifier": f"10.5281/zenodo.{self.id}"}} if self.published else {},
            "files": {"entries": {key: self.entry(key) for key in self.files}},
        }


def reply(status, body=None):
    return httpx.Response(status, json=body or {"status": status, "message": "As it is."})


class FakeZenodo:
    def __init__(self):
        self.records = {}

    @property
    def drafts(self):
        return [record for record in self.records.values() if not record.published]

    def add(self, concept=None, **fields):
        id_ = str(max(map(int, self.records), default=100) + 2)
        self.records[id_] = Stored(id_, concept or str(int(id_) - 1), **fields)
        return self.records[id_]

    def latest(self, concept):
        return [record for record in self.records.values() if record.concept == concept and record.published][-1]

    def answer(self, request):
        assert request.headers["User-Agent"].startswith("toyadmos2-builder/")
        method, path = request.method, request.url.path.removeprefix("/api")
        assert (request.headers["Accept"] == RECORD_JSON) == ("/files" not in path), path
        private = method != "GET" or "/draft" in path or path == "/user/records"
        if private and request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return reply(403, {"status": 403, "message": "Permission denied."})
        if path == "/user/records":
            return reply(200, {"hits": {"hits": [record.body() for record in reversed(self.records.values())]}})
        if path == "/records":
            return reply(201, self.add(metadata=json.loads(request.content)["metadata"]).body())
        id_, rest = re.fullmatch(r"/records/([^/]+)(.*)", path, re.DOTALL).groups()
        if any(record.concept == id_ and record.published for record in self.records.values()):
            return httpx.Response(302, headers={"Location": f"/api/records/{self.latest(id_).id}"})
        record = self.records.get(id_)
        if record is None or record.published == rest.startswith("/draft"):
            return reply(404)
        if record.published:
            return self.published(record, request, rest)
        return self.draft(record, request, rest.removeprefix("/draft"))

    def published(self, record, request, rest):
        latest = self.latest(record.concept)
        if rest == "/versions/latest":
            return httpx.Response(301, headers={"Location": f"/api/records/{latest.id}"})
        if rest == "/versions":
            draft = next((draft for draft in self.drafts if draft.concept == record.concept), None)
            return reply(201, (draft or self.add(record.concept, index=latest.index + 1)).body())
        if not rest:
            return reply(200, record.body())
        content = record.files[rest.removeprefix("/files/").removesuffix("/content")]
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        return httpx.Response(416 if start >= len(content) else 206 if start else 200, content=content[start:])

    def draft(self, record, request, rest):
        if not rest:
            if request.method == "PUT":
                record.metadata = json.loads(request.content)["metadata"]
            return reply(200, record.body())
        if rest == "/actions/publish":
            record.published = bool(record.files) and not record.pending
            return reply(202, record.body()) if record.published else reply(400)
        if rest == "/actions/files-import":
            if record.files or record.pending:
                return reply(400)
            record.files = dict(self.latest(record.concept).files)
        elif rest != "/files":
            return self.file(record, request, *rest.split("/")[2:])
        elif request.method == "POST":
            key = json.loads(request.content)[0]["key"]
            if key in record.files or key in record.pending:
                return reply(400)
            record.pending[key] = None
        return reply(200, {"entries": [record.entry(key) for key in (*record.files, *record.pending)]})

    def file(self, record, request, key, action=None):
        if key not in record.files and key not in record.pending:
            return reply(404)
        if request.method == "DELETE":
            (record.files if key in record.files else record.pending).pop(key)
            return httpx.Response(204)
        if action == "content":
            assert key in record.pending, "content sent to a completed file destroys it"
            assert int(request.headers["Content-Length"]) == len(request.content)
            assert "Transfer-Encoding" not in request.headers
            record.pending[key] = request.content
        if action == "commit" and key in record.pending:
            record.files[key] = record.pending.pop(key)
        return reply(200, record.entry(key))
