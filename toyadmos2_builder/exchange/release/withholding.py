"""A manifest without one split, from which that split can be neither read nor planned again."""

import copy
import json
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import listing, suggest
from toyadmos2_builder.benchmark.manifest.effects import ROOMS, effects_in, responses_in
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.exchange.release.index import ReleaseError
from toyadmos2_builder.exchange.release.rights import read_rights, recordings_of
from toyadmos2_builder.exchange.seeds import SMALLEST_SECRET, why_guessable
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.words import SIDE, Split

SPLITS = (Split.TRAIN.value, Split.TEST.value)
#: Only metadata that is known to say nothing of single clips is passed on.
_KEPT_METADATA = ("origin", "libraries", "levels", "simulated", "units_untold")
#: `accept` and `corpus` hold free text and paths. The seeds would plan the withheld split again.
_DROPPED_KEYS = ("seed", "train_seed", "accept", "corpus")
_NAMING_COLUMNS = ("path", "take")


def withhold(manifest: Manifest, split: str) -> Manifest:
    """Take a split's rows from a manifest, and all else that tells of them. The result has its own content id.

    Supplemental clips go with the training clips, whose recordings they may share.

    Raises:
        ReleaseError: no secret seed chose the clips, no row would be left, or the spec's text gives the split away.
    """
    if split not in SPLITS:
        raise ReleaseError(f"There is no split {split!r} to withhold. {suggest(split, SPLITS)}")
    if split in manifest.withheld:
        return manifest
    is_secret = pc.is_in(manifest.table["split"], pa.array([str(each) for each in Split if SIDE[each] == split]))
    kept, secret = manifest.table.filter(pc.invert(is_secret)), manifest.table.filter(is_secret)
    if not len(kept) or not len(secret):
        raise ReleaseError(
            f"{'All' if len(secret) else 'None'} of the clips are in the {split} split. Withhold nothing."
        )
    if manifest.origin != "spec":
        raise ReleaseError(
            f"The {manifest.origin} chose these clips by a fixed rule that no seed changes, so the "
            f"{split} split could be worked out again. To withhold a split, build the benchmark from a spec."
        )
    _check_seed(manifest.spec.seed)
    unused = [n for n in kept.column_names if n.startswith(ATTRIBUTE_PREFIX) and kept[n].null_count == len(kept)]
    metadata = {key: manifest.metadata[key] for key in _KEPT_METADATA if key in manifest.metadata}
    metadata |= {"spec": _public_spec(manifest.spec.data, split, kept), "withheld": [split]}
    check_texts(metadata, manifest, secret_names(secret) - secret_names(kept))
    used = {effect.value for _, effect in effects_in(kept) if effect.name == "room"}
    if rooms := {key: wav for key, wav in manifest.metadata.get(ROOMS, {}).items() if key in used}:
        metadata[ROOMS] = rooms
    return Manifest.seal(kept.drop_columns(unused), metadata)


def _check_seed(seed: int) -> None:
    """Whoever has the corpus can try seeds until one gives the published rows, and then has the withheld ones too."""
    if message := why_guessable(seed, "plan the withheld split again"):
        raise ReleaseError(message)


def _public_spec(data: Mapping[str, Any], split: str, kept: pa.Table) -> Mapping[str, Any]:
    spec = {key: copy.deepcopy(value) for key, value in data.items() if key not in _DROPPED_KEYS}
    for domains in spec["machines"].values():
        for domain in domains.values():
            domain[split] = 0 if split == "train" else {"normal": 0, "anomaly": 0}
            if split == Split.TRAIN:
                domain.pop("supplemental", None)
            _drop_names(domain)
    if entries := spec.get("publish", {}).get("sources"):
        for entry, source in zip(entries, read_rights(entries, kept).sources, strict=True):
            entry["paths"] = [glob for glob, recordings in source.covered.items() if recordings]
        spec["publish"]["sources"] = [entry for entry in entries if entry["paths"]]
    return load_spec(spec, origin="the release's spec").data


def _drop_names(node: dict[str, Any]) -> None:
    """Remove each selection that lists single recordings or takes: it may list those of the withheld split."""
    for key, value in list(node.items()):
        if not isinstance(value, dict):
            continue
        if key not in ("select", "exclude"):
            _drop_names(value)
        elif any(column in value for column in _NAMING_COLUMNS):
            del node[key]


def check_texts(released: object, whole: Manifest, names: Iterable[str]) -> None:
    """Descriptions and credits are the user's own words, so they are not cut, but they must keep the secret.

    Args:
        released: JSON values that will be public, and `names` what they may not hold.
    """
    text = json.dumps(released, ensure_ascii=False)
    seed = whole.spec.seed
    found = ["the seed"] if seed >= SMALLEST_SECRET and (str(seed) in text or f"{seed:x}" in text.lower()) else []
    if whole.content_id.partition(":")[2][:12] in text:
        found.append("the whole benchmark's content id")
    found += sorted(name for name in names if name in text)
    if found:
        raise ReleaseError(
            f"The spec's text gives away what is withheld: it holds {listing(found, 5)}. "
            "Take that out of its description and its publish section."
        )


def secret_names(table: pa.Table) -> set[str]:
    """The names that tell of some rows: their clips', and their recordings'. A response serves both labels alike."""
    return {*recordings_of(table), *table["clip_id"].to_pylist()}.difference(responses_in(table))
