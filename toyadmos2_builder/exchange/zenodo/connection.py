"""Requests to one server: who gets the token, what is tried again, and how a refusal is told."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import sleep, time
from typing import Any, TypeVar

import httpx

from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.exchange.zenodo.address import ZenodoError, is_loopback
from toyadmos2_builder.exchange.zenodo.wording import describe_errors, page_text

TOKEN_VARIABLE = "ZENODO_TOKEN"
#: Seconds before each further try.
BACK_OFF = (1, 2, 4, 8, 16, 32)
#: Zenodo's longest rate-limit window is an hour.
LONGEST_WAIT = 3660

_PASSING = (408, 429, 500, 502, 503, 504)
Result = TypeVar("Result")


class Refused(ZenodoError):
    """The server said no, and would say so again. `status` is None where the reply was a page, not the API's."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Passing(ZenodoError):
    """A fault that may be gone at the next try. `wait` is the pause in seconds that the server asked for."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


def read_token(server: str) -> str:
    """Take the token for `server` from the environment. No message shows any part of it.

    Raises:
        ZenodoError: there is none, it cannot be one, or it would cross a network unencrypted.
    """
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not server.startswith("https://") and not is_loopback(server):
        raise ZenodoError(f"{server} is not encrypted, so others could read the token. Give its https:// address.")
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        fault = "holds spaces, line breaks or other characters that no token has" if token else "is not set"
        raise ZenodoError(
            f"{TOKEN_VARIABLE} {fault}. Set it to a token from {server}/account/settings/applications/, with the "
            "scopes deposit:write and deposit:actions. --dry-run needs none."
        )
    return token


def is_page(response: httpx.Response) -> bool:
    """Whether a reply is HTML, as the error pages of gateways and firewalls are."""
    return "html" in response.headers.get("Content-Type", "").lower()


class Connection:
    """Sends requests to paths under one server's `/api`. It never requests a link that a reply's body holds."""

    def __init__(self, server: str, token: str | None = None) -> None:
        self.server = server
        self._token = token
        self._quiet_until = 0.0
        self._client = httpx.Client(
            headers={"User-Agent": f"toyadmos2-builder/{VERSION}"},
            timeout=httpx.Timeout(120, connect=30),
            event_hooks={"request": [self._refuse_downgrade]},
            # A proxy from the environment would see the token of a plain-HTTP request.
            trust_env=not is_loopback(server),
        )

    def close(self) -> None:
        self._client.close()

    def retry(self, action: str, step: Callable[[], Result], done: Callable[[], int] = lambda: 0) -> Result:
        """Run `step` until no passing fault stops it. It must be safe to repeat from any point.

        Args:
            action: what the step does, to follow "Could not".
            done: how far the step has come. A try that comes further than all before starts the count again.
        """
        tries, furthest = 0, done()
        while True:
            try:
                return step()
            except Refused as refusal:
                raise Refused(f"Could not {action}: {refusal}", refusal.status) from None
            except Passing as fault:
                if done() > furthest:
                    tries, furthest = 0, done()
                if tries == len(BACK_OFF):
                    raise ZenodoError(
                        f"Could not {action} in {tries + 1} tries: {fault}. Finished files are kept: "
                        "run the same command again later."
                    ) from None
                wait = max(BACK_OFF[tries], fault.wait)
                log.warning("Could not %s: %s. Trying again in %.0f s.", action, fault, wait)
                sleep(wait)
                tries += 1

    def json(self, method: str, path: str, accept: str, *, public: bool = False, **request: Any) -> dict[str, Any]:
        """Send one request, and give the JSON object that comes back."""
        headers = {"Accept": accept, **request.pop("headers", {})}
        with self.stream(method, path, headers, public=public, **request) as response:
            body = _json_object(response)
        if body is None and response.status_code != 204:
            kind = "an HTML page" if is_page(response) else "something else"
            raise Passing(f"{self.server} sent {kind} in place of JSON")
        return body or {}

    @contextmanager
    def stream(
        self, method: str, path: str, headers: Mapping[str, str], *, public: bool = False, **request: Any
    ) -> Iterator[httpx.Response]:
        """Send one request, and give the successful reply before its body is read.

        A request either is `public` and follows redirects, or carries the token and does not.

        Raises:
            Passing: the connection broke, or the server is busy or at fault.
            Refused: any other reply but a success.
        """
        if (pause := self._quiet_until - time()) > 0:
            log.info("Waiting %.0f s for the server's rate limit.", pause)
            sleep(pause)
        if not public:
            headers = {**headers, "Authorization": f"Bearer {self._token}"}
        url = f"{self.server}/api{path}"
        try:
            with self._client.stream(method, url, headers=headers, follow_redirects=public, **request) as response:
                # A session cookie is as good as the token, and a jar would hand it to other ports and subdomains.
                self._client.cookies.clear()
                spent = response.headers.get("X-RateLimit-Remaining") == "0" and response.is_success
                self._quiet_until = time() + _until_reset(response) if spent else 0.0
                if not response.is_success:
                    raise self._fault(response, public)
                yield response
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            raise Refused(self.clean(f"{self.server} leads nowhere ({error}). Check the address."), None) from None
        except httpx.RequestError as error:
            raise Passing(self.clean(f"the connection to {self.server} failed ({str(error) or 'timed out'})")) from None

    def clean(self, text: object) -> str:
        """Make a server's words fit to show: no token, which it may echo, no control characters, and not too long."""
        shown = str(text).replace(self._token, "[token]") if self._token else str(text)
        return printable(" ".join(shown[:1000].split()))

    def _fault(self, response: httpx.Response, public: bool) -> ZenodoError:
        status = response.status_code
        body = _json_object(response)
        if body is not None:
            said = f"{self.server} answered {status}: {self.clean(describe_errors(body))}"
        else:
            said = f"{self.server} answered {status}" + (" with an HTML page" if is_page(response) else "")
        if status in _PASSING:
            return Passing(said, _asked_wait(response))
        if response.is_redirect:
            step = "It redirects, and the token is not passed on. Give the server's current address with --server."
        elif status == 403 and is_page(response):
            # Zenodo's page for "unusual traffic" has a reference, and the address at which to quote it.
            said += f', which says: "{self.clean(page_text(response.text, self.server))}"'
            step = (
                "Requests from here are being blocked. Run the same command again later, or do as the page says and "
                "quote any reference that it gives."
            )
        elif status == 413:
            step = "It takes no request of this size. Ask its operators to raise the limit, or give --no-audio."
        elif body is None:
            step = "That is not the API's reply: check the server's address, and any firewall or proxy."
        elif status in (401, 403) and not public:
            step = f"Check that {TOKEN_VARIABLE} is a token of this very server, from the account that owns the record."
        else:
            step = ""
        return Refused(f"{said}. {step}".strip(), None if body is None else status)

    def _refuse_downgrade(self, request: httpx.Request) -> None:
        if self.server.startswith("https://") and request.url.scheme != "https":
            raise Refused(f"{self.server} redirects to an address that is not encrypted. Tell its operators.", None)


def _json_object(response: httpx.Response) -> dict[str, Any] | None:
    response.read()
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None


def _seconds(response: httpx.Response, header: str) -> int:
    value = response.headers.get(header, "")
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else 0


def _until_reset(response: httpx.Response) -> float:
    return min(max(_seconds(response, "X-RateLimit-Reset") - time(), 0), LONGEST_WAIT)


def _asked_wait(response: httpx.Response) -> float:
    """Zenodo sends these headers with every reply, so they mean a pause only with 429 or 503."""
    if response.status_code not in (429, 503):
        return 0.0
    asked = min(_seconds(response, "Retry-After"), LONGEST_WAIT)
    return asked or (_until_reset(response) if response.status_code == 429 else 0.0)
