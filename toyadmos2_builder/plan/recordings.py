"""Catalog rows as the planner uses them: bundled by take, with their headers read only when they are needed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import AudioError, PlanError
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.model import Catalog

#: One channel of one recording, as the catalog has it.
CatalogRow = Mapping[str, Any]


def records(rows: pd.DataFrame) -> list[CatalogRow]:
    names = list(rows.columns)
    return [dict(zip(names, values, strict=True)) for values in zip(*(rows[n].tolist() for n in names), strict=True)]


def bundles(rows: Iterable[CatalogRow]) -> list[tuple[CatalogRow, ...]]:
    """Gather the channels that were recorded together, in channel order.

    Where a take has several files on a channel, the first of each channel go together, then the second, and so on.
    """
    takes: dict[str, dict[int, list[CatalogRow]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        takes[row["take"]][row["channel"]].append(row)
    return [
        tuple(row for row in together if row)
        for channels in takes.values()
        for together in zip_longest(*(channels[channel] for channel in sorted(channels)))
    ]


def identity(rows: Sequence[CatalogRow]) -> str:
    """What a bundle is ranked by. Folders and extensions are left out, so a converted corpus gives the same plan."""
    name = rows[0]["path"].rpartition("/")[2].rpartition(".")[0]
    return f"{rows[0]['take']}\x1f{name}\x1f{','.join(str(row['channel']) for row in rows)}"


def read_headers(catalog: Catalog, rows: Iterable[CatalogRow], workers: Workers) -> None:
    """Add the headers of these rows' files to `catalog.headers`.

    Raises:
        AudioError: a file cannot be opened, or is cut short.
    """
    catalog.read_headers((row["path"] for row in rows), workers)


def whole(rows: Sequence[CatalogRow], catalog: Catalog) -> Excerpt:
    """All that a bundle's channels have in common. `read_headers` must have seen the rows.

    Raises:
        PlanError: the files differ in rate.
        AudioError: a file lacks the channel that its name gives.
    """
    found = [catalog.headers[row["path"]] for row in rows]
    for row, header in zip(rows, found, strict=True):
        if header.rate != found[0].rate:
            raise PlanError(
                f"{rows[0]['path']} is at {found[0].rate} Hz and {row['path']} at {header.rate} Hz, so they cannot "
                "be stacked. Select channels of one rate, or set audio.channels to separate."
            )
        if 1 < header.channels < row["channel"]:
            raise AudioError(
                f"{row['path']} has {header.channels} channels but is listed as microphone {row['channel']}, which "
                "calls for a mono file. Convert it to mono."
            )
    return Excerpt(
        recordings=tuple(row["path"] for row in rows),
        channels=tuple(row["channel"] for row in rows),
        take=rows[0]["take"],
        start=0,
        frames=min(header.frames for header in found),
        rate=found[0].rate,
    )
