"""The `toyadmos2` command. A subcommand is the `command` of the module of its name, and only parses, calls and prints.

Those modules import the library inside their functions, so that `--help` loads none of it.
"""

import errno
import io
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.cli.common import examples
from toyadmos2_builder.cli.text import echo, wrapped

COMMANDS = (
    "demo",
    "simulate",
    "catalog",
    "init",
    "build",
    "import",
    "validate",
    "diff",
    "score",
    "evaluate",
    "report",
    "inspect",
    "sweep",
    "calibrate",
    "export",
    "publish",
    "download",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def main(self, *args: Any, **options: Any) -> Any:
        # A pipe on Windows has the locale's code page. As stderr does, spell out what that lacks.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(_as_error(error.format_message()), error.ctx) from None
        except (BuilderError, click.ClickException) as error:
            raise click.ClickException(_as_error(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            step = "Free some space" if full else "Check the path and its permissions"
            message = f"{place}{error.strerror or error}. {step}, then run this again."
            raise click.ClickException(_as_error(message)) from None


def _as_error(message: str) -> str:
    """Wrapped for the word that Click puts before it."""
    return "\n".join(wrapped(f"Error: {message}")).removeprefix("Error:").removeprefix(" ")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        echo(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), err=True)


@click.group(
    cls=_Commands,
    epilog=examples(
        "toyadmos2 demo out",
        "toyadmos2 init corpus --out spec.yaml",
        "toyadmos2 build spec.yaml --corpus corpus --out bench",
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(VERSION, prog_name="toyadmos2")
@click.pass_context
def main(context: click.Context) -> None:
    """Build, check, score and publish domain-shift benchmarks for anomalous sound detection.

    `toyadmos2 COMMAND --help` explains a command and gives examples.
    """
    # Arrow's own allocator holds on to freed memory, which raises a large build's peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    handler, level = _Stderr(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    context.call_on_close(lambda: log.removeHandler(handler))
    context.call_on_close(lambda: log.setLevel(level))
