"""Users' text in one spelling, and safe to show."""

import re
import unicodedata

#: Control characters, line separators, marks that reverse the text after them, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line with control characters spelt out, so that no name can steer a terminal, a page or a CI log."""
    # GitHub's runner takes ##[ anywhere in a line for the start of a command.
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text).replace("##[", r"##\x5b")


def composed(text: str) -> str:
    """Text with each accent joined to its letter. macOS often keeps them apart, which looks the same."""
    return unicodedata.normalize("NFC", text)


def span(low: float, high: float, form: str = "g") -> str:
    """`1 to 3`, or one number where both are written alike."""
    return " to ".join(dict.fromkeys(format(end, form) for end in (low, high)))
