"""What a server says when it refuses or advises, as one line: the API's lists of errors, and a gateway's pages."""

from collections.abc import Mapping
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any

#: A gateway's own page is far shorter. The rest of a longer one is not read.
_PAGE_CHARACTERS = 100_000
_UNSEEN = ("title", "script", "style")


def describe_errors(body: Mapping[str, Any]) -> str:
    """InvenioRDM's `message` and `errors`. The latter is a list of entries by field, or at times a text."""
    parts = (body.get("message"), *map(describe_entry, error_entries(body)))
    return "; ".join(str(part).rstrip(".") for part in parts if part)


def error_entries(body: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    errors = body.get("errors") or []
    entries = errors if isinstance(errors, list) else [errors]
    return [entry if isinstance(entry, dict) else {"messages": entry} for entry in entries]


def describe_entry(entry: Mapping[str, Any]) -> str:
    messages = entry.get("messages")
    said = " ".join(map(str, messages)) if isinstance(messages, list) else str(messages)
    return f"{entry['field']}: {said}" if entry.get("field") else said


def page_text(html: str, server: str) -> str:
    """What a browser would show of a page, with each link's address after its text."""
    reader = _PageReader(server)
    # The parser asserts on a marked section that it does not know.
    with suppress(AssertionError):
        reader.feed(html[:_PAGE_CHARACTERS])
    return " ".join(" ".join(reader.words).split())


class _PageReader(HTMLParser):
    def __init__(self, server: str) -> None:
        super().__init__()
        self.words: list[str] = []
        self._host, self._link, self._unseen = "/".join(server.split("/")[:3]), "", False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = tag in _UNSEEN
        if tag == "a":
            self._link = dict(attrs).get("href") or ""

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        if tag == "a" and self._link:
            self.words.append(f"({self._host if self._link.startswith('/') else ''}{self._link})")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.words.append(data)
