import hashlib
import json
import re
import socket

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from tests.builders import small_corpus, small_spec
from tests.conftest import ROOT
from tests.render.helpers import quick_build
from toyadmos2_builder import load
from toyadmos2_builder.base.errors import AudioError, ManifestError
from toyadmos2_builder.benchmark.manifest.identity import checksum, content_id
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest

DOCS = ROOT / "docs/manifest.md"


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    root = tmp_path_factory.mktemp("manifest")
    return quick_build(small_spec(), small_corpus(root / "corpus", seconds=0.1), root / "out").benchmark


def id_by_the_docs(frame):
    def escape(text):
        return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n")

    lines = []
    for row in sorted(frame.to_dict("records"), key=lambda row: row["path"].encode()):
        fields = [row["path"], row["sample_rate"], len(row["channel"]), row["frames"], row["sha256"]]
        fields += [row[key] for key in ("machine", "section", "domain", "role", "split", "label", "damage", "take")]
        fields += [f"{key[5:]}={row[key]}" for key in sorted(row) if key.startswith("attr_") and pd.notna(row[key])]
        lines.append("\t".join("" if pd.isna(field) else escape(str(field)) for field in fields) + "\n")
    return "v1:" + hashlib.sha256("".join(lines).encode()).hexdigest()


def test_pandas_reads_it_and_the_id_follows_from_the_docs(benchmark):
    frame = pd.read_parquet(benchmark.folder / "manifest.parquet")
    assert len(frame) == 98
    assert id_by_the_docs(frame) == benchmark.content_id


def test_awkward_text_is_escaped_in_the_id(benchmark):
    values = pa.array(["a\tb", "a\\tb", "é\n", None, ""] * 19 + ["x"] * 3)
    table = benchmark.manifest.table.append_column("attr_a\tb", values)
    assert content_id(table) == id_by_the_docs(table.to_pandas())


def test_the_documented_test_vector():
    text, expected = re.search(r"```text\n(audio/.*?\n)```.*?`(v1:\w{64})`", DOCS.read_text(), re.DOTALL).groups()
    names = "path sample_rate channel frames sha256 machine section domain role split label damage take attr_speed"
    rows = [dict(zip(names.split(), line.split("→"), strict=True)) for line in text.splitlines()]
    rows = [{**row, "channels": 1, "attr_speed": row["attr_speed"].removeprefix("speed=")} for row in rows]
    assert content_id(pa.Table.from_pylist(rows[::-1])) == expected
    assert "v1:" + hashlib.sha256(text.replace("→", "\t").encode()).hexdigest() == expected


def test_the_docs_describe_every_column_and_metadata_key(benchmark):
    names = [name for name in benchmark.clips if not name.startswith("attr_")] + list(benchmark.manifest.metadata)
    assert [name for name in names if f"`{name}`" not in DOCS.read_text()] == []


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"compression": "none", "row_group_size": 7}])
def test_how_it_is_saved_does_not_matter(benchmark, tmp_path, options):
    table = pq.read_table(benchmark.folder / "manifest.parquet")
    pq.write_table(table.take(np.arange(len(table))[::-1]), tmp_path / "m.parquet", **options)
    assert content_id(read_manifest(tmp_path / "m.parquet").table) == benchmark.content_id


def test_the_checksum_covers_every_column_and_the_metadata(benchmark):
    table, metadata = benchmark.manifest.table, benchmark.manifest.metadata
    for place, name in enumerate(table.column_names):
        first, *rest = table[name].to_pylist()
        changed = pa.array(
            ["x" if first is None and table[name].type == "string" else (first or 0) * 2 or 1, *rest], table[name].type
        )
        assert checksum(table.set_column(place, name, changed), metadata) != metadata["checksum"], name
    assert checksum(table, {**metadata, "simulated": True}) != metadata["checksum"]


def test_it_holds_nothing_of_this_machine(benchmark):
    text = json.dumps([benchmark.manifest.metadata, benchmark.manifest.table.to_pylist()])
    assert benchmark.folder.parent.name not in text
    assert f'"{socket.gethostname()}"' not in text
    assert benchmark.manifest.metadata["levels"] == {"Pump": {"rms": pytest.approx(0.05, rel=1e-3), "origin": "source"}}


def test_the_loader_gives_rows_and_audio(benchmark):
    loaded = load(benchmark.folder / "manifest.parquet")
    expected = soundfile.read(benchmark.folder / loaded.clips.path[0], dtype="float32")[0]
    for row in (loaded.clips.iloc[0], next(loaded.clips.itertuples()), loaded.clips.to_dict("records")[0]):
        assert np.array_equal(loaded.audio(row), expected)
    with pytest.raises(AudioError, match="not those in the manifest"):
        loaded.audio({"path": loaded.clips.path[0], "sha256": loaded.clips.sha256[1]})


def test_what_cannot_be_used_is_refused(benchmark, tmp_path):
    table, metadata = benchmark.manifest.table, benchmark.manifest.metadata
    outside = table.set_column(0, "path", pa.array(["audio/../../a.wav", *table["path"].to_pylist()[1:]]))
    cases = {
        "upgrade": Manifest(table, {**metadata, "format_version": 3}),
        "checksum": Manifest(table.slice(1), metadata),
        "column rms is missing": Manifest(table.drop_columns("rms"), metadata),
        "not a WAV inside audio/": Manifest.seal(outside, metadata),
        "lacks the metadata": Manifest(table, {}),
    }
    for reason, manifest in cases.items():
        manifest.write(tmp_path / "manifest.parquet")
        with pytest.raises(ManifestError, match=reason):
            load(tmp_path)
    with pytest.raises(ManifestError, match="does not exist"):
        load(tmp_path / "nothing")
