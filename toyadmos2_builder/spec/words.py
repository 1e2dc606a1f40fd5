"""The spellings that specs and catalogs share, so that a value in one finds its match in the other."""

import re
import unicodedata

LABELS = {
    "normal": "normal",
    "anomaly": "anomaly",
    "anomalous": "anomaly",
    "abnormal": "anomaly",
    "noise": "noise",
}
#: What people and programs write in a cell that has nothing to say.
NOTHING = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "_", "na", "n/a", "#n/a", "nan", "none", "null"}
_DAMAGE_LEVELS = ("low", "mid", "high")
_CHANNEL = re.compile(r"0*([1-9][0-9]{0,3})(?:[.,]0+)?")


def composed(text: str) -> str:
    """Text with each accent joined to its letter. macOS often keeps them apart, which looks the same."""
    return unicodedata.normalize("NFC", text)


def column_name(text: str) -> str:
    """Column names are lower case, with single spaces."""
    return " ".join(composed(text).lower().split())


def spelling(column: str, value: str) -> str:
    """The one way to write a label, one of the usual damage levels, or a channel; and accents, in any value."""
    value = composed(value)
    if column == "label":
        return LABELS.get(value.lower(), value)
    if column == "damage" and value.lower() in _DAMAGE_LEVELS:
        return value.lower()
    if column == "channel" and (number := _CHANNEL.fullmatch(value)):
        return number[1]
    return value
