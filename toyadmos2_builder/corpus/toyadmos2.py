"""Catalog ToyADMOS2 from its names alone, however it was unpacked or converted."""

from collections.abc import Iterable
from functools import cache

import pandas as pd

from toyadmos2_builder.audio.source import AUDIO_EXTENSIONS
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.corpus.files import Corpus, split_path
from toyadmos2_builder.corpus.model import COLUMNS, Catalog
from toyadmos2_builder.corpus.names import Series, machine_of_folders, microphone_type, parse_name

ORIGIN = "ToyADMOS2 names"
_ATTRIBUTES = ("model", "unit", "speed", "series", "mic_type", "defect")


def catalog_names(paths: Iterable[str], *, corpus: Corpus | None = None) -> Catalog:
    """Catalog files by their names, as mono. Of an original and its conversions, the original alone is listed.

    Args:
        paths: relative, with forward slashes.
        corpus: where the files are.

    Raises:
        CorpusError: no folder tells which machine a noise file belongs to, or two different files have one name.
    """

    @cache
    def noise_machine(folder: str) -> str:
        machine = machine_of_folders(folder.split("/"))
        if machine or corpus is None:
            return machine
        root = corpus.roots[corpus.root_of(f"{folder}/")]
        return machine_of_folders(root.parts[-2:], plain_only=True)

    found: dict[tuple[str, str, int], tuple[int, str, Series]] = {}
    unmatched, twins = [], []
    for path in sorted(paths):
        folder, stem, extension = split_path(path)
        if extension not in AUDIO_EXTENSIONS:
            continue
        if (name := parse_name(stem)) is None:
            unmatched.append(path)
            continue
        series, take, microphone = name
        machine = series.machine or noise_machine(folder)
        if not machine:
            raise CorpusError(
                f"{path}: ToyADMOS2's noise has the same names for both machines, and no folder tells whose this is. "
                "Move it under a folder with ToyCar or ToyTrain in its name."
            )
        key, entry = (machine, take, microphone), (AUDIO_EXTENSIONS.index(extension), path, series)
        if (rival := found.setdefault(key, entry)) is not entry:
            twins.append((key, max(rival, entry)))
            found[key] = min(rival, entry)
    for key, (rank, path, series) in twins:
        best_rank, best, best_series = found[key]
        if series[2:] != best_series[2:] or (corpus and rank == best_rank and corpus.size(path) != corpus.size(best)):
            raise CorpusError(f"{best} and {path} differ, yet name one recording. Move one of them out of the corpus.")

    rows = sorted(
        (path, *series._replace(machine=machine), take, mic, microphone_type(machine, mic))
        for (machine, take, mic), (_, path, series) in found.items()
    )
    frame = pd.DataFrame(rows, columns=["path", *Series._fields, "take", "channel", "mic_type"])
    return Catalog(frame[[*COLUMNS, *_ATTRIBUTES]], {}, corpus, tuple(unmatched), ORIGIN)
