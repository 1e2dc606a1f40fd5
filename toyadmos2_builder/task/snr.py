"""A signal-to-noise ratio, however it is written."""

import math
from dataclasses import dataclass
from functools import total_ordering

import pandas as pd

from toyadmos2_builder.base.errors import BuilderError

#: As users give one: `clean` or None, or a number with or without `dB`.
GivenSnr = str | float | None


@total_ordering
@dataclass(frozen=True)
class Snr:
    """So many decibels, or with None clean. SNRs sort cleanest first, and print as `clean`, `6` or `-6`."""

    db: float | None

    @classmethod
    def of(cls, snr_db: float | None) -> "Snr":
        """From a manifest's column, where clean is null or NaN. Twelve digits count, as in the names of folders."""
        return cls(None if snr_db is None or math.isnan(snr_db) else float(f"{snr_db:.12g}") + 0.0)

    @classmethod
    def parse(cls, given: "GivenSnr | Snr") -> "Snr":
        """Read what a user gave. Raises `BuilderError` if it is no SNR."""
        text = "clean" if given is None else str(given).strip().lower().replace("\N{MINUS SIGN}", "-")
        if text == "clean":
            return CLEAN
        try:
            if math.isfinite(number := float(text.removesuffix("db"))):
                return cls.of(number)
        except ValueError:
            pass
        raise BuilderError(f"The SNR {given!r} is neither 'clean' nor a number of decibels. Give one such as 6 or -6.")

    @staticmethod
    def is_folder(name: str) -> bool:
        return name == CLEAN.folder or name.endswith("dB")

    def __lt__(self, other: "Snr") -> bool:
        return other.db is not None and (self.db is None or self.db > other.db)

    def __str__(self) -> str:
        return "clean" if self.db is None else f"{self.db:.12g}"

    @property
    def folder(self) -> str:
        """Its folder under `audio/`: `clean`, `6dB`, `-6dB`."""
        return str(self) if self.db is None else f"{self}dB"

    @property
    def title(self) -> str:
        """For a page: `clean`, `6 dB`, or with a true minus sign."""
        return str(self) if self.db is None else f"{self} dB".replace("-", "\N{MINUS SIGN}")


CLEAN = Snr(None)


def snrs_of(snr_db: pd.Series) -> pd.Categorical:
    """A manifest's column as `Snr` values, which unlike NaN can be compared and grouped by."""
    codes, values = pd.factorize(snr_db, use_na_sentinel=False)
    return pd.Categorical([Snr.of(value) for value in values])[codes]
