"""`--vary KEY=[A, B]`: a key of the spec, and the values that a sweep gives it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import Location, SpecError, listing
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.spec.nodes import Faults, Node, Unquoted
from toyadmos2_builder.spec.syntax import parse

#: `KEY=[A, B]` texts, or a mapping from keys to their values.
Vary = str | Iterable[str] | Mapping[str, Iterable[Any]]

_DRAWN = {"seed": "--draws N", "train_seed": "--draws N --redraw train"}


@dataclass(frozen=True)
class Varied:
    key: str
    #: Each value as tables show it, and as `--set` takes it.
    values: Mapping[str, str]

    def overrides(self, value: str, spec: Spec) -> list[str]:
        """What gives the key a value. A `*` in the name of a machine or domain stands for all that match.

        Raises:
            SpecError: none does.
        """
        top, machine, domain, rest = (*self.key.split(".", 3), "", "", "")[:4]
        keys = [self.key]
        if top == "machines" and "*" in machine + domain and rest:
            names = [(each.machine, each.name) for each in spec.domains]
            keys = [f"machines.{m}.{d}.{rest}" for m, d in names if fnmatchcase(m, machine) and fnmatchcase(d, domain)]
            if not keys:
                raise SpecError(f"--vary {self.key} matches no domain. The spec has {listing(map('.'.join, names))}.")
        return [f"{key}={self.values[value]}" for key in keys]


def read_varied(vary: Vary) -> list[Varied]:
    """Raises `SpecError` if a text is not `KEY=[A, B]`, or a key or a value is given twice."""
    if isinstance(vary, Mapping):
        vary = [f"{key}={json.dumps(as_list(values), default=_plain)}" for key, values in vary.items()]
    varied = [_read(text) for text in as_list(vary)]
    keys = [each.key for each in varied]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise SpecError(f"--vary has {twice[0]} twice. Give all of its values in one list.")
    return varied


def _read(text: str) -> Varied:
    place = Location(f"--vary {text[:100]}")
    key, _, written = (part.strip() for part in text.partition("="))
    faults = Faults(place.file)
    items = parse(written, lambda line: place, faults).value
    faults.raise_any()
    if not key or not isinstance(items, list) or not items:
        raise SpecError(f"{place}: expected KEY=[A, B] in quotes, such as 'machines.ToyCar.target.train=[0, 1, 4]'.")
    if key in _DRAWN:
        raise SpecError(f"{place}: {key} is what a sweep draws, and averages over. Use {_DRAWN[key]}.")
    values = {item.value if isinstance(item.value, str) else _flow(item, quotes=False): _flow(item) for item in items}
    if len(values) < len(items):
        raise SpecError(f"{place}: a value is there twice. Keep only one.")
    return Varied(key, {str(shown): value for shown, value in values.items()})


def _flow(node: Node, *, quotes: bool = True) -> str:
    """A value as one line of YAML. What was written without quotes stays so, for the schema to decide what it is."""
    if isinstance(node.value, list):
        return f"[{', '.join(_flow(item, quotes=quotes) for item in node.value)}]"
    if isinstance(node.value, dict):
        pairs = ((Node(key, node.place), item) for key, item in node.children())
        return "{" + ", ".join(f"{_flow(key, quotes=quotes)}: {_flow(it, quotes=quotes)}" for key, it in pairs) + "}"
    is_bare = isinstance(node.value, Unquoted) or (node.value and not quotes)
    return node.value if is_bare else json.dumps(node.value, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
