"""Describe a release in MLCommons' Croissant 1.0, so that loaders and search engines can read it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.benchmark.layout import AUDIO, MANIFEST
from toyadmos2_builder.exchange.release.credits import Creator, Credits, stated_only

_TERMS = (
    *("citeAs", "column", "extract", "field", "fileProperty", "fileObject", "fileSet", "format", "includes"),
    *("isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references", "regex"),
    *("repeated", "replace", "samplingRate", "separator", "source", "subField", "transform", "equivalentProperty"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_DATA_TYPES = {pa.string(): "sc:Text", pa.int64(): "sc:Integer", pa.float64(): "sc:Float"}


def croissant_file(
    schema: pa.Schema | None,
    content_id: str,
    credits: Credits,
    summary: str,
    shards: Sequence[str],
    sha256: Mapping[str, str],
) -> str:
    """The record set `clips` is the manifest, of this schema. With shards, `audio` has each WAV under its path.

    A challenge has no manifest, and so no schema. Its shards are the zips of its stages.

    The record's address and day are not known when a release is made, and would make two releases differ. So `url` is
    the content id as a URN, and `datePublished` is absent, unless the spec states them.
    """
    files, records = [_file(name, "application/zip", sha256) for name in shards], []
    if schema:
        # mlcroissant reads Parquet only under this media type, not under the registered one.
        files.insert(0, _file(MANIFEST, "application/x-parquet", sha256))
        records.append(_record_set("clips", [_column(field) for field in schema]))
    if shards:
        within = [{"@id": name} for name in shards]
        wavs = {"containedIn": within, "encodingFormat": "audio/wav", "includes": f"{AUDIO}/*" if schema else "*.wav"}
        files.append({"@type": "cr:FileSet", "@id": "wavs", "name": "wavs", **wavs})
        fields = [_wav_field("path", "sc:Text", "fullpath"), _wav_field("content", "sc:AudioObject", "content")]
        records.append(_record_set("audio", fields))
    dataset = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": credits.title,
        "description": summary,
        "version": credits.version,
        "url": credits.url or f"urn:toyadmos2:{content_id}",
        "datePublished": credits.date,
        "license": credits.licence_url or credits.licence,
        "creator": [_creator(creator) for creator in credits.creators],
        "citeAs": credits.reference(content_id),
        "distribution": files,
        "recordSet": records,
    }
    # Sites put this JSON inside a <script> element, which a "<" in someone's text could end.
    return json.dumps(stated_only(dataset), indent=1).replace("<", "\\u003c") + "\n"


def _creator(creator: Creator) -> dict[str, Any]:
    kind = "sc:Person" if creator.is_person else "sc:Organization"
    return stated_only({"@type": kind, "name": creator.name, "url": creator.orcid_url})


def _file(name: str, media_type: str, sha256: Mapping[str, str]) -> dict[str, Any]:
    place = {"@id": name, "name": name, "contentUrl": name}
    return {"@type": "cr:FileObject", **place, "encodingFormat": media_type, "sha256": sha256[name]}


def _record_set(name: str, fields: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _column(field: pa.Field) -> dict[str, Any]:
    repeated = pa.types.is_list(field.type)
    return stated_only(
        {
            "@type": "cr:Field",
            "@id": f"clips/{safe_name(field.name)}",
            "dataType": _DATA_TYPES[field.type.value_type if repeated else field.type],
            "repeated": repeated,
            "source": {"fileObject": {"@id": MANIFEST}, "extract": {"column": field.name}},
        }
    )


def _wav_field(name: str, data_type: str, part: str) -> dict[str, Any]:
    source = {"fileSet": {"@id": "wavs"}, "extract": {"fileProperty": part}}
    return {"@type": "cr:Field", "@id": f"audio/{name}", "dataType": data_type, "source": source}
