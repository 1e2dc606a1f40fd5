"""Serve a workbook's requests from a catalog, with the files and the names that the official mixer would choose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from toyadmos2_builder.base.errors import PlanError, listing, suggest
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.recordings import CatalogRow, records
from toyadmos2_builder.plan.workbook.sheets import Request
from toyadmos2_builder.spec.rules import MAX_ROWS

#: A file's name up to its microphone is its series' `FileID`.
_FILE_ID = r"(?:^|/)([^/_]+)_mic\d+_\d+\.\w+$"
#: A series' files on each microphone, in name order.
SeriesFiles = dict[int, list[CatalogRow]]


class Served(NamedTuple):
    """One clip: the request that it serves, its recording, and its path below the SNR's folder."""

    request: Request
    recording: CatalogRow
    path: str


class Serving:
    """The outputs of some requests, with a line for each request that failed or lost a microphone."""

    def __init__(self, requests: Sequence[Request], catalog: Catalog) -> None:
        self.outputs: list[Served] = []
        self.faults: list[str] = []
        self.dropped: list[str] = []
        self._series, self._names = _find_series(catalog, {request.row.text("fileid") for request in requests})
        self._used: set[str] = set()
        self._counters: Counter[str] = Counter()
        for request in requests:
            self._serve(request)
            if len(self.outputs) > MAX_ROWS:
                raise PlanError(f"{request.where('qty')}: this passes the limit of {MAX_ROWS:,} clips. Ask for fewer.")
        self.faults += [*self._name_clashes(), *self._leaks()]

    def shared_takes(self) -> list[str]:
        """The takes that training hears through one microphone and the test through another."""
        sides: dict[str, set[str]] = defaultdict(set)
        for output in self.outputs:
            sides[output.request.pattern.split].add(output.recording["take"])
        return sorted(sides["train"] & sides["test"])

    def _serve(self, request: Request) -> None:
        file_id = request.row.text("fileid")
        if (series := self._series.get(file_id.casefold())) is None:
            hint = suggest(file_id, self._names) if len(self.faults) < 20 else ""
            self.faults.append(f"{request.row.where('fileid')}: the corpus has no series {file_id!r}. {hint}".strip())
            return
        self.faults += _contradictions(request, next(iter(series.values()))[0])
        pattern, first = request.pattern, self._counters[request.pattern.before] + 1
        recordings = self._take(request, series)
        self._counters[pattern.before] += len(recordings)
        if pattern.digits and (last := self._counters[pattern.before]) >= 10**pattern.digits:
            self.faults.append(
                f"{request.where('pat')}: the counter reaches {last}, which {'?' * pattern.digits} cannot hold. "
                "Add a ? to every pattern that shares it."
            )
        self.outputs += [Served(request, row, pattern.path(number)) for number, row in enumerate(recordings, first)]

    def _take(self, request: Request, series: SeriesFiles) -> list[CatalogRow]:
        """One file from each microphone in each round. All of the last round is used up, even if it is not taken."""
        files = {
            mic: [row for row in series.get(mic, ()) if request.reuse or row["path"] not in self._used]
            for mic in request.microphones
        }
        taken: list[CatalogRow] = []
        short: set[int] = set()
        for turn in zip_longest(*files.values()):
            for mic, row in zip(files, turn, strict=True):
                if len(taken) == request.quantity:
                    break
                if row:
                    taken.append(row)
                else:
                    short.add(mic)
            self._used.update(row["path"] for row in turn if row)
            if len(taken) == request.quantity:
                break
        name = request.row.text("fileid")
        if len(taken) < request.quantity:
            have = listing(
                f"{len(rows)} of {len(series.get(mic, ()))} on microphone {mic}" for mic, rows in files.items()
            )
            self.faults.append(
                f"{request.where('qty')}: asks for {request.quantity:,} files of {name}, and {len(taken):,} are left "
                f"({have}). Lower it, or list more microphones."
            )
        elif short := short | {mic for mic in files if mic not in series}:
            self.dropped.append(f"{request.where('mics')} (microphone {listing(sorted(short))} of {name})")
        return taken

    def _name_clashes(self) -> Iterator[str]:
        """Paths must differ, and so must a machine's file names, as scores and clip ids go by those."""
        seen: dict[tuple[str, str], Served] = {}
        reported: set[str] = set()
        for output in self.outputs:
            path = output.path.casefold()
            for key in (("", path), (output.recording["machine"], path.rpartition("/")[2])):
                first = seen.setdefault(key, output)
                if first is not output and (place := output.request.where("pat")) not in reported:
                    reported.add(place)
                    yield (
                        f"{place}: {output.path} has the name of {first.path} ({first.request.where('pat')}). Each "
                        "of a machine's clips needs a file name of its own: change a pattern, or give it a run of ?."
                    )

    def _leaks(self) -> Iterator[str]:
        firsts: dict[str, Served] = {}
        leaks: dict[str, list[Served]] = defaultdict(list)
        for output in self.outputs:
            first = firsts.setdefault(output.recording["path"], output)
            if first.request.pattern.split != output.request.pattern.split:
                leaks[output.request.where("qty")].append(first)
        for place, earlier in leaks.items():
            yield (
                f"{place}: {len(earlier):,} of its recordings would be in both training and test, such as "
                f"{earlier[0].recording['path']} (also {earlier[0].request.where('qty')}). Drop the R from the "
                "quantity, or make this request before those of the other side."
            )


def _find_series(catalog: Catalog, file_ids: set[str]) -> tuple[dict[str, SeriesFiles], list[str]]:
    """The wanted series by their folded `FileID`, which may be cut short to `CN031`, and every series' name."""
    rows = catalog.machine_rows
    names = rows["path"].str.extract(_FILE_ID, expand=False).fillna("")
    known = [name for name in names.unique() if name]
    wanted = {file_id.casefold() for file_id in file_ids}
    keys = {name: {name.casefold(), name.casefold().partition("-")[0]} & wanted for name in known}
    chosen = names.isin([name for name in known if keys[name]])
    found: dict[str, SeriesFiles] = defaultdict(lambda: defaultdict(list))
    files = zip(names[chosen].tolist(), records(rows[chosen]), strict=True)
    for name, row in sorted(files, key=lambda file: file[1]["path"].rpartition("/")[2]):
        for key in keys[name]:
            found[key][row["channel"]].append(row)
    return dict(found), known


def _contradictions(request: Request, recording: CatalogRow) -> Iterator[str]:
    """Say where the row's folder or the pattern's words do not fit the series."""
    pattern, name = request.pattern, request.row.text("fileid")
    machine, label = recording["machine"], recording["label"]
    folder = request.row.text("folder")
    if re.split(r"[/\\]+", folder.casefold().strip("/\\"))[-2:] != [machine.casefold(), label]:
        yield f"{request.row.where('folder')}: Folder is {folder!r}, but {name} is in {machine}/{label}. Correct one."
    if label == "anomaly" and pattern.split == "train":
        yield f"{request.where('pat')}: this puts {name}, an anomaly, in training. Training takes normal series only."
    elif pattern.label not in (None, label):
        yield f"{request.where('pat')}: the name says {pattern.label}, but {name} is {label}. Correct the pattern."
    if pattern.machine not in (None, machine):
        yield f"{request.where('pat')}: the name says {pattern.machine}, but {name} is {machine}. Correct the pattern."
