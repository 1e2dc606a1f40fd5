"""Read the commands, their options and their examples from Click."""

import inspect
import re
import textwrap
from dataclasses import dataclass

import click

from toyadmos2_builder.cli import COMMANDS, main

#: The page that explains each command.
GUIDES = {
    "demo": "toyadmos2.md#the-demo",
    "simulate": "toyadmos2.md#the-simulator",
    "catalog": "own-recordings.md",
    "init": "init.md",
    "build": "building.md",
    "import": "importing.md",
    "validate": "validating.md",
    "diff": "validating.md#comparing-two-versions",
    "score": "detectors.md",
    "evaluate": "evaluating.md",
    "report": "report.md",
    "inspect": "inspecting.md",
    "sweep": "sweeps.md",
    "calibrate": "sweeps.md#calibrating",
    "export": "exporting.md",
    "publish": "publishing.md",
    "download": "publishing.md#downloading",
}


@dataclass(frozen=True)
class Command:
    """One command, in Markdown. Each option is its flags and its help."""

    name: str
    summary: str
    usage: str
    description: str
    examples: str
    options: list[tuple[str, str]]
    guide: str


def commands() -> list[Command]:
    return [_command(name) for name in COMMANDS]


def _command(name: str) -> Command:
    command = main.get_command(click.Context(main), name)
    assert command is not None
    context = click.Context(command)
    summary, _, description = inspect.cleandoc(command.help or "").partition("\n\n")
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    return Command(
        name=name,
        summary=_markdown(summary),
        usage=" ".join(["toyadmos2", name, *command.collect_usage_pieces(context)]),
        description=_markdown(description),
        examples=textwrap.dedent((command.epilog or "").partition("Examples:\n")[2]).strip(),
        options=[(flags, _markdown(text)) for flags, text in filter(None, records)],
        guide=GUIDES[name],
    )


def _markdown(text: str) -> str:
    """Help is plain text. Click leaves a paragraph that starts with a backspace as it is, and wraps the others."""
    return "\n\n".join(
        f"```text\n{paragraph[2:]}\n```" if paragraph.startswith("\b\n") else _escaped(" ".join(paragraph.split()))
        for paragraph in text.split("\n\n")
    )


def _escaped(text: str) -> str:
    """Show flags as code, and keep Markdown from reading a glob or a `<placeholder>` as markup."""
    return re.sub(
        r"(`[^`]*`)|(?<![\w-])(--[a-z][a-z-]*)|([*<\\])",
        lambda found: found[1] or (f"`{found[2]}`" if found[2] else f"\\{found[3]}"),
        text,
    )
