"""Edit manifests the way a careful forger would: with the content id and the checksum worked out again."""

import json

import pyarrow as pa

from toyadmos2_builder.benchmark.manifest.store import Manifest


def edited(manifest, edit=None, **metadata):
    """A sealed copy, after `edit` has changed the list of rows in place. A new `attr_` key becomes a column."""
    rows = manifest.table.to_pylist()
    if edit:
        edit(rows)
    schema = manifest.table.schema
    for name in {key for row in rows for key in row} - set(schema.names):
        schema = schema.append(pa.field(name, pa.string()))
    return Manifest.seal(pa.Table.from_pylist(rows, schema), {**manifest.metadata, **metadata})


def where(rows, **values):
    return [row for row in rows if all(row[name] == value for name, value in values.items())]


def one_clip(rows, **values):
    """The rows, one per SNR, of the first clip that has these values."""
    return where(rows, clip_id=where(rows, **values)[0]["clip_id"], machine=where(rows, **values)[0]["machine"])


def update(rows, **values):
    for row in rows:
        row.update(values)


def codes(validation):
    return {finding.code for finding in validation.findings}


def run_json(cli, *arguments):
    result = cli("validate", *arguments, "--json")
    return result.exit_code, json.loads(result.stdout)
