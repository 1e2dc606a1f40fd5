"""Who made a benchmark and under which licence, from the spec's `publish` section; and how it is cited."""

import datetime
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from toyadmos2_builder.exchange.release.index import ReleaseError
from toyadmos2_builder.spec.model import Spec

#: SPDX ids that Zenodo, CFF and Croissant all know. Any other licence is passed on as text.
_SPDX = (
    *("CC-BY-4.0", "CC-BY-SA-4.0", "CC-BY-NC-4.0", "CC-BY-NC-SA-4.0", "CC-BY-ND-4.0", "CC-BY-NC-ND-4.0"),
    *("CC-BY-3.0", "CC0-1.0", "MIT", "Apache-2.0", "BSD-3-Clause", "ODbL-1.0", "ODC-By-1.0"),
)
_EXAMPLE = """publish:
  licence: CC-BY-4.0
  creators: [{name: "Family, Given"}]"""


@dataclass(frozen=True)
class Creator:
    """`name` is split only at a comma, as `Family, Given`. Which word is the family name is never guessed."""

    name: str
    orcid: str | None = None
    affiliation: str | None = None

    @property
    def family(self) -> str:
        return self.name.partition(",")[0].strip()

    @property
    def given(self) -> str:
        return self.name.partition(",")[2].strip()

    @property
    def is_person(self) -> bool:
        """A name with no comma, ORCID or affiliation is an organisation's."""
        return bool(self.given or self.orcid or self.affiliation)

    @property
    def orcid_url(self) -> str | None:
        return self.orcid and f"https://orcid.org/{self.orcid}"


@dataclass(frozen=True)
class Credits:
    """What a citation needs. `date` and `url` are known only if the spec states them: a release has no clock."""

    title: str
    version: str
    description: str
    licence: str
    creators: tuple[Creator, ...]
    date: str | None
    url: str | None

    @property
    def spdx(self) -> str | None:
        """The licence's SPDX id, however its letters are cased and whether spaces or hyphens part its words."""
        folded = re.sub(r"[\s_-]+", "-", self.licence).lower()
        return next((known for known in _SPDX if known.lower() == folded), None)

    @property
    def licence_url(self) -> str | None:
        if self.spdx:
            return f"https://spdx.org/licenses/{self.spdx}.html"
        return self.licence if re.fullmatch(r"https?://\S+", self.licence) else None

    def reference(self, content_id: str) -> str:
        """One line for a list of references."""
        year = f" ({self.date[:4]})" if self.date else ""
        names = "; ".join(creator.name for creator in self.creators)
        place = f" {self.url}" if self.url else ""
        return f"{names}{year}: {self.title}, version {self.version}. Data set, content id {content_id}.{place}"


def read_credits(spec: Spec) -> Credits:
    """Raises `ReleaseError`, with every fault, if the spec lacks what a record needs or the server would reject it."""
    stated = spec.publish
    credits = Credits(
        title=_line(stated.get("title")) or spec.name,
        version=spec.version,
        description=str(stated.get("description") or spec.data.get("description") or "").strip(),
        licence=_line(stated.get("licence")),
        creators=tuple(_creator(entry) for entry in stated.get("creators") or ()),
        date=_line(stated.get("date")) or None,
        url=_line(stated.get("url")) or None,
    )
    faults = [f"publish.{key} is missing" for key in ("licence", "creators") if not getattr(credits, key)]
    if len(credits.title) < 3:
        faults.append(f"publish.title is {credits.title!r}; expected three characters or more")
    if credits.date and not _is_date(credits.date):
        faults.append(f"publish.date is {credits.date!r}; expected a day such as 2026-01-31")
    for creator in credits.creators:
        if not creator.family:
            faults.append(f"a creator is named {creator.name!r}; expected 'Family, Given', or an organisation")
        if creator.orcid and not _is_orcid(creator.orcid):
            faults.append(f"the ORCID {creator.orcid!r} of {creator.name} is mistyped: its check digit does not fit")
    if faults:
        raise ReleaseError(
            "The benchmark's spec is not ready for publishing:",
            faults,
            "State this in the spec and build "
            f"again, or add it for this release with --set, as in --set publish.licence=CC-BY-4.0:\n{_EXAMPLE}",
        )
    return credits


def citation_file(credits: Credits, summary: str, content_id: str) -> str:
    """The text of `CITATION.cff`, in Citation File Format 1.2.0."""
    citation = {
        "cff-version": "1.2.0",
        "message": "If you use this benchmark, cite it with the DOI of its record and its content id.",
        "type": "dataset",
        "title": credits.title,
        "version": credits.version,
        "abstract": summary,
        "authors": [_author(creator) for creator in credits.creators],
        "license": credits.spdx,
        "license-url": None if credits.spdx else credits.licence_url,
        "date-released": credits.date,
        "url": credits.url,
        "identifiers": [{"type": "other", "value": content_id, "description": "The content id"}],
    }
    yaml = YAML()
    yaml.width = 1 << 20
    text = io.StringIO()
    yaml.dump(_quoted(stated_only(citation)), text)
    return text.getvalue()


def _quoted(value: Any) -> Any:
    """Put every text in quotes, so that readers of YAML 1.1 too keep a name such as "No" as text."""
    if isinstance(value, dict):
        return {key: _quoted(item) for key, item in value.items()}
    return [_quoted(item) for item in value] if isinstance(value, list) else DoubleQuotedScalarString(value)


def stated_only(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that have a value."""
    return {key: value for key, value in fields.items() if value}


def _author(creator: Creator) -> dict[str, Any]:
    if not creator.is_person:
        return {"name": creator.name}
    names = {"family-names": creator.family, "given-names": creator.given}
    return stated_only({**names, "orcid": creator.orcid_url, "affiliation": creator.affiliation})


def _creator(entry: Mapping[str, Any]) -> Creator:
    orcid = _line(entry.get("orcid")).rstrip("/").rpartition("/")[2].upper()
    return Creator(_line(entry.get("name")), orcid or None, _line(entry.get("affiliation")) or None)


def _line(value: object) -> str:
    return " ".join(str(value or "").split())


def _is_date(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _is_orcid(text: str) -> bool:
    """Whether the last character is the ISO 7064 MOD 11-2 check digit of the rest."""
    if not re.fullmatch(r"([0-9]{4}-){3}[0-9]{3}[0-9X]", text):
        return False
    total = 0
    for digit in text[:-1].replace("-", ""):
        total = 2 * (total + int(digit))
    return text[-1] == "0123456789X"[(12 - total) % 11]
