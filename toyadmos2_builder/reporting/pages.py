"""Fill the HTML templates. Every value is escaped, and each page forbids itself the network."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.base.version import VERSION

NAME_CHARACTERS = 48


def render(template: str, **values: Any) -> str:
    """Fill a template of `templates/`."""
    return _environment().get_template(template).render(version=VERSION, **values)


def asset(*names: str) -> str:
    """The text of style sheets or scripts in `templates/`, end to end."""
    return "".join((files(__package__) / "templates" / name).read_text(encoding="utf-8") for name in names)


def policy_hash(text: str) -> str:
    """The Content-Security-Policy source that allows one inline style sheet or script, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def short(text: object, limit: int = NAME_CHARACTERS) -> str:
    """A name on one line, with its middle left out if it is long: names mostly differ at an end."""
    text = printable(" ".join(str(text).split()))
    return f"{text[: limit * 2 // 3]}…{text[-(limit // 3 - 1) :]}" if len(text) > limit else text


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "short": short,
        "counted": counted,
        "policy_hash": policy_hash,
        "thousands": "{:,}".format,
        "two": "{:.2f}".format,
    }
    return environment
