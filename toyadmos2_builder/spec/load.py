"""Read a spec from a shipped name, a file or a mapping, and write one as YAML."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import Location, SpecError, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.tables import column_name
from toyadmos2_builder.spec.domains import Resolver, make_domain, short_form
from toyadmos2_builder.spec.model import Challenge, KeyPath, Spec, SpecSource
from toyadmos2_builder.spec.nodes import MAX_BYTES, Faults, Node, check_size, from_python
from toyadmos2_builder.spec.overrides import apply_override
from toyadmos2_builder.spec.rules import check_rules
from toyadmos2_builder.spec.schema import check, spec_schema, typed, with_defaults
from toyadmos2_builder.spec.syntax import parse, write_yaml
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.snr import Snr

_IN_WHEEL = Path(__file__).parent / "shipped"
#: The repository's `task_specs/`, which a wheel carries inside the package.
SHIPPED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "task_specs"
#: Stands in for the required keys while a spec has only its patterns.
_UNWRITTEN = {"spec_version": 1, "name": "-", "machines": {"-": {"source": {"train": 0, "test": 0}}}}


def shipped_names() -> list[str]:
    """The names of the specs that come with the package."""
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def load_spec(source: SpecSource, *, overrides: Sequence[str] = (), origin: str | None = None) -> Spec:
    """Read a spec, check it, and resolve it by applying the overrides, `extends` and the defaults.

    Args:
        source: the name of a shipped spec, a YAML or JSON file, or a mapping with the same keys.
        overrides: a list of changes, such as `["mix.snr_db=[clean, 0]"]`. They are applied in order, before `extends`.
        origin: the name of the spec in error messages. The default is its file.

    Returns:
        The spec, which you can pass to `build`. Its `data` holds every key as plain dicts and lists.

    Raises:
        SpecError: the spec cannot be read or is not valid. The error lists the faults, each with its place.
    """
    if isinstance(source, Spec):
        return load_spec(source.data, overrides=overrides, origin=origin or source.origin) if overrides else source
    root, faults = _written(source, origin)
    cleared: set[KeyPath] = set()
    if overrides and isinstance(root.value, dict):
        for override in as_list(overrides):
            root = apply_override(root, override, faults, cleared)
    return _checked(root, faults, cleared)


def load_patterns(source: SpecSource) -> tuple[Mapping[str, str], ...]:
    """A spec's `corpus.patterns`. Its machines are written from what these catalog, so they may be missing or faulty.

    Raises:
        SpecError: the rest of the spec has faults.
    """
    if isinstance(source, Spec):
        return source.patterns
    root, faults = _written(source, None)
    if isinstance(root.value, dict):
        rest = {key: node for key, node in root.children() if key != "machines"}
        root = Node(from_python(_UNWRITTEN, root.place).value | rest, root.place)
    return _checked(root, faults, set()).patterns


def load_responses(source: SpecSource) -> set[str]:
    """The files that a spec's scenes name, or none while its machines have faults."""
    try:
        return load_spec(source).responses
    except SpecError:
        return set()


def dump_spec(spec: Spec) -> str:
    """The resolved spec as YAML, which `load_spec` reads back to an equal one."""
    # Going through nodes makes a copy in which nothing is shared, so that the text has no aliases.
    return write_yaml(from_python(spec.data, Location(spec.origin)).plain())


def _written(source: StrPath | Mapping[str, Any], origin: str | None) -> tuple[Node, Faults]:
    if isinstance(source, str | os.PathLike):
        faults = Faults(origin or os.fspath(source))
        return _read(source, faults), faults
    faults = Faults(origin or "spec")
    return from_python(source, Location(faults.origin)), faults


def _checked(root: Node, faults: Faults, cleared: set[KeyPath]) -> Spec:
    root = _migrated(typed(root, spec_schema()))
    check(root, faults)
    return _resolve(root, faults, cleared)


def _read(source: StrPath, faults: Faults) -> Node:
    path = Path(source)
    if not os.path.isfile(path) and os.fspath(source) in shipped_names():
        path = SHIPPED / f"{path}.yaml"
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        hint = suggest(path.stem, shipped_names())
        raise SpecError(f"{source}: there is no such file, and no shipped spec of that name. {hint}") from None
    except OSError as error:
        raise SpecError(f"{source}: cannot read it ({error.strerror}). Give a YAML or JSON file.") from None
    if content.startswith((b"PK\x03\x04", b"PAR1")):
        raise SpecError(f"{source}: this is a workbook, archive or Parquet file. Give a spec in YAML or JSON.")
    if len(content) > MAX_BYTES:
        raise SpecError(f"{source}: it is larger than {MAX_BYTES:,} bytes, the limit for a spec. Check the path.")
    return parse(content, partial(Location, faults.origin), faults)


def _migrated(root: Node) -> Node:
    """A spec as this release writes it. A newer one is refused whole: it would break the schema in many places."""
    newest = spec_schema()["properties"]["spec_version"]["const"]
    version = root.value.get("spec_version") if isinstance(root.value, dict) else None
    if version and isinstance(version.value, int) and version.value > newest:
        raise SpecError(
            version.place.fault(
                f"spec_version is {version.value}, and this release reads {newest}. "
                "Upgrade toyadmos2-builder. (A benchmark's own version goes under version.)"
            )
        )
    if version and "workbook" in root.value:
        # Beside manifests of format 1, a workbook's settings also counted its clips. The rows tell the same.
        return Node({key: node for key, node in root.children() if key != "machines"}, root.place)
    return root


def _split_columns(written: Node) -> Node:
    columns = {
        column_name(it.value): it.place for it in (written.value if isinstance(written.value, list) else [written])
    }
    if len(columns) > 1 and "recording" not in columns:
        # Takes stay on one side anyway. As one of the columns, take would make each take a group of its own.
        columns.pop("take", None)
    return Node([Node(*column) for column in columns.items()], written.place)


def _as_lists(written: Node) -> Node:
    stated = ((key, node) for key, node in written.children() if node.value is not None)
    return Node({key: it if isinstance(it.value, list) else Node([it], it.place) for key, it in stated}, written.place)


def with_split(spec: Spec, has_series: bool, is_published: bool = False) -> Spec:
    """The spec with its `split_by` settled. By default that is a tree's own split, or else the unit of evidence."""
    if spec.split_by:
        return spec
    default = "split" if is_published else SERIES if has_series else "take"
    return with_keys(spec, split_by=default)


def with_keys(spec: Spec, **keys: Any) -> Spec:
    """A spec with other top-level values. Its messages still point to the lines that were written."""
    return replace(load_spec({**spec.data, **keys}, origin=spec.origin), places=spec.places)


def _resolve(root: Node, faults: Faults, cleared: set[KeyPath]) -> Spec:
    """Resolve the parts that passed the schema, so that their faults are reported in the same run."""
    broken = {keys[:2] if keys[:1] == ("machines",) and len(keys) == 2 else keys[:1] for keys in faults.keys}
    if (
        not isinstance(root.value, dict)
        or not {"machines", "workbook", "tree"} & {*root.value}
        or ("machines",) in faults.keys
    ):
        faults.raise_any()
    resolver = Resolver(faults, cleared)
    written = root.value.get("machines", Node({}, root.place))
    machines = {
        name: Node({} if ("machines", name) in broken else resolver.machine(name, node.value), node.place)
        for name, node in written.children()
    }
    whole = [
        name for name, node in machines.items() if node.value and len(node.value) == len(written.value[name].value)
    ]
    sound = {key: node for key, node in root.children() if (key,) not in broken and key != "$schema"}
    root = with_defaults(
        Node(sound | {"machines": Node(machines, written.place)}, Location(faults.origin)), spec_schema()
    )
    if not isinstance((snrs := root.value["mix"].value["snr_db"]).value, list):
        root.value["mix"].value["snr_db"] = Node([snrs], snrs.place)
    if "split_by" in root.value:
        root.value["split_by"] = _split_columns(root.value["split_by"])

    if "challenge" in root.value:
        root.value["challenge"] = _as_lists(root.value["challenge"])

    data = root.plain()
    seconds = data["audio"]["clip_seconds"]
    domains = [
        make_domain(m, name, part, seconds) for m, parts in data["machines"].items() for name, part in parts.items()
    ]
    check_rules(root, domains, whole, faults)
    faults.raise_any()
    check_size(Location(faults.origin), items=root.items())

    if len(split_by := tuple(data.get("split_by", ()))) == 1:
        data["split_by"] = split_by[0]
    data["machines"] = {m: {n: short_form(part) for n, part in parts.items()} for m, parts in data["machines"].items()}
    if not domains:
        del data["machines"]
    audio, mix = data["audio"], data["mix"]
    return Spec(
        name=data["name"],
        version=data["version"],
        seed=data["seed"],
        patterns=tuple(data["corpus"]["patterns"]),
        sample_rate=audio["sample_rate"],
        clip_seconds=None if audio["clip_seconds"] is None else float(audio["clip_seconds"]),
        channels=audio["channels"],
        bits=audio["bits"],
        resampler=audio["resampler"],
        snr_db=tuple(Snr.parse(snr).db for snr in mix["snr_db"]),
        level=mix["level"] if mix["level"] in ("source", "corpus", "clip") else float(mix["level"]),
        gain=mix["gain"],
        split_by=split_by,
        baseline=data["baseline"],
        accept=data["accept"],
        publish=data["publish"],
        domains=tuple(domains),
        data=data,
        challenge=Challenge(**{key: tuple(names) for key, names in data.get("challenge", {}).items()}),
        train_seed=data.get("train_seed"),
        origin=faults.origin,
        places={keys: node.place for keys, node in root.walk() if keys},
    )


def is_workbook(path: StrPath) -> bool:
    """Whether a file that is given as a spec is a workbook of the official mixer."""
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")
