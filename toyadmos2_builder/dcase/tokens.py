"""Users' text, made fit for a DCASE name.

The baselines find labels and domains by looking for words anywhere in a path, and the evaluators cut names at
underscores. So a token has neither those words nor an underscore.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

_SHORT_FORMS = {"normal": "nrml", "anomaly": "anmly", "source": "src", "target": "tgt", "section": "sctn"}
_WORDS = re.compile("|".join(_SHORT_FORMS), re.IGNORECASE)
_MAX_LENGTH = 32


def tokens(texts: Iterable[str]) -> dict[str, str]:
    """A token for each text. Texts that would share one, even on a disk that ignores case, gain a hash."""
    plain = {text: _plain(text) for text in set(texts)}
    uses = Counter(token.lower() for token in plain.values())
    return {
        text: token if token and uses[token.lower()] == 1 else f"{token or 'x'}-{_hash(text)}"
        for text, token in plain.items()
    }


def _plain(text: str) -> str:
    token = re.sub(r"[^A-Za-z0-9.]+", "-", text)[:_MAX_LENGTH].strip("-.")
    while _WORDS.search(token):
        token = _WORDS.sub(lambda match: _SHORT_FORMS[match[0].lower()], token)
    return f"m{token}" if re.match(r"-[0-9.]", text) else token


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
