"""The content id and the checksum. Neither depends on how Parquet or Arrow lay out their bytes."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.benchmark.manifest.schema import attribute_names
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX

_PLACE = ("machine", "section", "domain", "role", "split", "label", "damage", "take")
_BLOCK_ROWS = 16384
_ESCAPES = (("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"))


def content_id(table: pa.Table) -> str:
    """`v1:` and the SHA-256 of a line of text per row, in path order, as docs/manifest.md describes it."""
    attributes = attribute_names(table.column_names)
    prefixes = _escaped(pa.array([f"{name}=" for name in attributes], pa.string())).to_pylist()
    digest = hashlib.sha256()
    for rows in _sorted_blocks(table):
        format_ = (rows["sample_rate"], rows["channels"], rows["frames"])
        columns = (rows["path"], *format_, rows["sha256"], *(rows[name] for name in _PLACE))
        fields = [_escaped(column.cast(pa.string()).fill_null("")) for column in columns]
        for name, prefix in zip(attributes, prefixes, strict=True):
            fields.append(pc.binary_join_element_wise(prefix, _escaped(rows[ATTRIBUTE_PREFIX + name]), ""))
        lines = pc.binary_join_element_wise(*fields, "\t", null_handling="skip")
        digest.update(_text_bytes(pc.binary_join_element_wise(lines, "\n", "")))
    return f"v1:{digest.hexdigest()}"


def checksum(table: pa.Table, metadata: Mapping[str, Any]) -> str:
    """A SHA-256 over every value of the table, in path order, and over the metadata other than the checksum."""
    rest = {key: value for key, value in metadata.items() if key != "checksum"}
    digest = hashlib.sha256(json.dumps(rest, sort_keys=True).encode())
    for rows in _sorted_blocks(table):
        for name in sorted(table.column_names):
            digest.update(name.encode() + b"\0")
            for part in _value_bytes(rows[name]):
                digest.update(part)
    return digest.hexdigest()


def in_path_order(table: pa.Table) -> pa.Table:
    """Sort rows by the UTF-8 bytes of their paths. A table that is in order is not copied."""
    paths = table["path"]
    return table if len(table) < 2 or pc.all(pc.less_equal(paths[:-1], paths[1:])).as_py() else table.sort_by("path")


def _sorted_blocks(table: pa.Table) -> Iterator[dict[str, pa.Array]]:
    table = in_path_order(table)
    for start in range(0, len(table), _BLOCK_ROWS):
        block = table.slice(start, _BLOCK_ROWS)
        yield {name: block[name].combine_chunks() for name in block.column_names}


def _escaped(texts: pa.Array) -> pa.Array:
    present = bytes(_text_bytes(texts))
    for character, escape in _ESCAPES:
        if character.encode() in present:
            texts = pc.replace_substring(texts, character, escape)
    return texts


def _text_bytes(texts: pa.Array) -> memoryview:
    """The UTF-8 of all texts, end to end."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return memoryview(b"")
    first, last = np.frombuffer(offsets, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return memoryview(data)[first:last]


def _value_bytes(values: pa.Array) -> Iterator[bytes | memoryview]:
    yield values.is_null().to_numpy(zero_copy_only=False).tobytes()
    values = values.drop_null()
    if pa.types.is_list(values.type):
        yield pc.list_value_length(values).to_numpy().astype("<i8").tobytes()
        yield from _value_bytes(values.flatten())
    elif pa.types.is_string(values.type):
        yield pc.binary_length(values).to_numpy().astype("<i8").tobytes()
        yield _text_bytes(values)
    else:
        yield values.to_numpy().astype("<f8" if pa.types.is_floating(values.type) else "<i8").tobytes()
