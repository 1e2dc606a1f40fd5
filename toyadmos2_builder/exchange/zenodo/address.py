"""Which server and which record a user means. Nothing here uses the network, not even for a DOI."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from toyadmos2_builder.base.errors import BuilderError

ZENODO = "https://zenodo.org"
SANDBOX = "https://sandbox.zenodo.org"
#: Zenodo's ids are digits, and those of other InvenioRDM servers look like `abcde-12345`.
RECORD_ID = r"[0-9]{1,20}|[a-z0-9]{5}-[a-z0-9]{5}"

_DOI_SERVERS = {"10.5281": ZENODO, "10.5072": SANDBOX}
_DOI = re.compile(
    rf"(?:doi:\s*|(?:https?://)?(?:[a-z]+\.)?(?:doi\.org|zenodo\.org/doi)/)?(10\.[0-9]+)/(zenodo\.)?({RECORD_ID})/?"
)
_PAGE = re.compile(rf"(.+?)(?:/api)?/(?:records?|uploads|deposit)/({RECORD_ID})(?:/.*)?")


class ZenodoError(BuilderError):
    """A server cannot be reached, refuses a request, or does not hold what was asked for."""


class Address(NamedTuple):
    """A record, and the server that holds it."""

    server: str
    record: str


def chosen_server(server: str | None, sandbox: bool) -> str | None:
    """The server that the options name, if they name one."""
    if server is not None and sandbox:
        raise ZenodoError("Both a server and the sandbox were given; expected one of them. Leave the other out.")
    return SANDBOX if sandbox else None if server is None else server_url(server)


def server_url(text: str) -> str:
    """One spelling for each server: lower-case host, no default port, no `/api` or slash at the end.

    The error does not repeat the text, which may hold a password or a token.
    """
    text = text.strip()
    wrong = ZenodoError(
        f"The server's address is not a plain URL; expected one such as {ZENODO}, with no user name, password or query."
    )
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port = parts.hostname, parts.port
    except ValueError:
        raise wrong from None
    plain = re.fullmatch(r"[\w.:/\[\]~%-]+", text, re.ASCII)
    if not host or not plain or parts.scheme not in ("http", "https"):
        raise wrong
    if host.removeprefix("www.") in ("zenodo.org", "sandbox.zenodo.org") and port is None:
        return f"https://{host.removeprefix('www.')}"
    place = f"[{host}]" if ":" in host else host
    if port not in (None, 443 if parts.scheme == "https" else 80):
        place += f":{port}"
    return f"{parts.scheme}://{place}{parts.path.rstrip('/').removesuffix('/api')}"


def is_loopback(server: str) -> bool:
    """Whether a server is on this machine, so that plain HTTP to it crosses no network."""
    host = urlsplit(server).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_record(text: str | int, server: str | None = None) -> Address:
    """Read a record's DOI, URL or id. An id alone is on `server`, or else on Zenodo.

    Raises:
        ZenodoError: it is none of those, or it lies on another server than `server`.
    """
    plain = re.split(r"[?#]", str(text).strip())[0]
    folded = unquote(plain).lower()
    if re.fullmatch(RECORD_ID, folded):
        return Address(server or ZENODO, folded)
    if doi := _DOI.fullmatch(folded):
        home = _DOI_SERVERS.get(doi[1]) if doi[2] else None
        # Any other server may mint DOIs under any prefix, so there the DOI gives the id alone.
        if server not in (None, ZENODO, SANDBOX):
            home = server
        if home is None:
            raise ZenodoError(f"{plain} is not a DOI of Zenodo. Give the URL of the record's page instead.")
        found = Address(home, doi[3])
    elif page := _PAGE.fullmatch(plain):
        found = Address(server_url(page[1]), page[2])
    else:
        raise ZenodoError(
            f"{plain[:200]!r} names no record; expected a DOI such as 10.5281/zenodo.4580270, the URL of a record's "
            "page, or its id."
        )
    if server not in (None, found.server):
        raise ZenodoError(
            f"The record {found.record} is on {found.server}, but the server is {server}. Make the two agree."
        )
    return found
