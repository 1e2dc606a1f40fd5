"""Read the public names from their signatures and docstrings.

A docstring is prose, and then the sections `Args`, `Attributes`, `Returns` and `Raises`, in Google's style.
"""

import inspect
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import toyadmos2_builder

#: Every public name, under its heading.
GROUPS = {
    "Building": ["catalog", "init", "load_spec", "dry_run", "build", "import_tree", "simulate", "demo"],
    "Reading a benchmark": ["load", "Benchmark", "ClipDataset"],
    "Checking": ["validate", "diff", "report", "inspect"],
    "Scoring": ["score", "evaluate", "sweep", "calibrate", "Detector", "Clip", "TrainingClip"],
    "Sharing": ["export", "publish", "download"],
    "Workers and errors": ["Workers", "BuilderError"],
}
#: The methods that users call or write.
METHODS = {
    "Benchmark": ["audio"],
    "ClipDataset": ["pad"],
    "Detector": ["fit", "score", "training_scores", "threshold"],
}


@dataclass(frozen=True)
class Entry:
    """A function, class or method. `call` is empty for a class that only the tool makes."""

    name: str
    call: str
    description: str
    args: dict[str, str]
    attributes: dict[str, str]
    returns: str
    raises: dict[str, str]
    methods: list["Entry"]


def groups() -> dict[str, list[Entry]]:
    return {
        title: [describe(name, getattr(toyadmos2_builder, name)) for name in names] for title, names in GROUPS.items()
    }


def parameters(thing: Any) -> list[inspect.Parameter]:
    """Without their annotations, which name private types. The docstring says what each takes."""
    found = inspect.signature(thing).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def describe(name: str, thing: Any) -> Entry:
    description, *parts = re.split(r"\n\n(Args|Attributes|Returns|Raises):\n", inspect.getdoc(thing) or "")
    sections = {title: textwrap.dedent(text) for title, text in zip(parts[::2], parts[1::2], strict=True)}
    return Entry(
        name=name,
        call=_call(name, thing) if "Args" in sections else "",
        description=description,
        args=_items(sections.get("Args", "")),
        attributes=_items(sections.get("Attributes", "")),
        returns=" ".join(sections.get("Returns", "").split()),
        raises=_items(sections.get("Raises", "")),
        methods=[describe(f"{name}.{method}", getattr(thing, method)) for method in METHODS.get(name, ())],
    )


def _call(name: str, thing: Any) -> str:
    call = f"{name}{inspect.Signature(parameters(thing))}"
    # A line may break only between parameters, and not inside a default such as (1, 2).
    unbroken = re.sub(r"=\([^)]*\)", lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), call)
    return textwrap.fill(unbroken, 80, subsequent_indent="    ").replace("\N{NO-BREAK SPACE}", " ")


def _items(section: str) -> dict[str, str]:
    """Each item is `name: text`, and its further lines are indented."""
    pairs = (item.split(": ", 1) for item in re.split(r"\n(?=\S)", section) if item)
    return {name: " ".join(text.split()) for name, text in pairs}
