"""Find the systems that are to be evaluated, and read each one's scores when its turn comes."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from toyadmos2_builder.base.errors import BuilderError, ManifestError, counted, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.results import SCORES, read_score_file, score_files
from toyadmos2_builder.dcase.score_files import is_score_file, read_submission
from toyadmos2_builder.dcase.score_rows import ScoreError, Submission
from toyadmos2_builder.evaluation.score_table import SCORE_COLUMN, read_score_table

#: What lies beside the systems in a challenge's folders, and so what `teams/*/*` matches too.
_PAPERS = re.compile(r"(readme|licen[cs]e).*|.*\.(pdf|md|ya?ml)", re.IGNORECASE)
#: These may be meant as scores whatever they hold, so their faults are reported.
_MEANT = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".zip", ".gz", ".tgz", ".tar", ".7z")
_CLIP = re.compile(rb"\.wav|(section|id)_[0-9]+_", re.IGNORECASE)


class System(NamedTuple):
    """Where one system's scores are. `column` is empty for DCASE's files."""

    name: str
    path: Path
    column: str
    #: The benchmark that was scored, if one is known.
    benchmark: Benchmark | None

    def read(self) -> Submission:
        return read_score_table(self.path, self.column) if self.column else read_submission(self.path)


def find_systems(
    given: Sequence[StrPath], columns: Sequence[str], benchmarks: Sequence[Benchmark], *, own_labels: bool
) -> list[System]:
    """A system for each path, or for each match of a pattern that no shell has expanded.

    Args:
        columns: none, one for all tables, or one for each. `benchmarks` is likewise, for all systems.
        own_labels: whether results that lie in a benchmark may take their labels from it, where none is given.

    Raises:
        BuilderError: a path names nothing, the columns or benchmarks do not pair off, or results are another's.
    """
    paths = [path for each in given for path in _expanded(Path(each))]
    if len(paths) > 1 and (papers := [it for it in paths if _is_paper(it)]):
        log.warning("Passed over, since they hold no scores: %s.", listing(papers, 3))
        paths = [path for path in paths if path not in papers]
    if not (paths := list(map(_locate, paths))):
        raise ScoreError("No scores were given. Give a folder of DCASE score files, or a table of path,score.")
    if len(benchmarks) not in (0, 1, len(paths)):
        raise BuilderError(
            f"{len(benchmarks)} benchmarks were given for {counted(len(paths), 'system')}. "
            "Give one for all, or one for each in the same order."
        )
    known = {each.content_id: each for each in benchmarks}
    systems = []
    for path, column, benchmark in zip(paths, _columns(paths, columns), cycle(benchmarks or [None])):
        scored = _scored(path, benchmark, known) if column and (benchmark or own_labels) else None
        systems.append(System(str(path), path, column, scored or benchmark))
    uses = Counter(paths)
    return [
        it._replace(name=f"{it.name} ({it.column})") if uses[it.path] > 1 and len(columns) > 1 else it for it in systems
    ]


def _expanded(path: Path) -> list[Path]:
    matches = [] if path.exists() else sorted(glob.glob(str(path)))
    return [*map(Path, matches)] or [path]


def _is_paper(path: Path) -> bool:
    """Whether a file is a paper by its name, or else is not named as a table and starts with no clip's name."""
    if not path.is_file() or path.suffix.lower() in _MEANT:
        return False
    if _PAPERS.fullmatch(path.name):
        return True
    with path.open("rb") as file:
        return not _CLIP.search(file.read(4096).replace(b"\0", b""))


def _locate(path: Path) -> Path:
    if not path.exists():
        raise ScoreError(f"{path} does not exist. Give a folder of DCASE score files, or a table of path,score.")
    if ours := score_files(path):
        raise ScoreError(f"{path} is a benchmark. Give as the scores one or more of: {listing(ours)}.")
    return path / SCORES if (path / SCORES).is_file() else path


def _columns(paths: Sequence[Path], columns: Sequence[str]) -> list[str]:
    is_table = [not path.is_dir() and not is_score_file(path) for path in paths]
    if columns and not any(is_table):
        raise BuilderError(f"{paths[0]} holds DCASE's score files, which have no named columns. Leave out --column.")
    if len(columns) not in (0, 1, sum(is_table)):
        raise BuilderError(
            f"{len(columns)} columns were given for {counted(sum(is_table), 'table')}. Give one for each table; to "
            "compare two columns of one table, give that table twice."
        )
    names = cycle(columns or [SCORE_COLUMN])
    return [next(names) if table else "" for table in is_table]


def _scored(path: Path, given: Benchmark | None, known: dict[str, Benchmark]) -> Benchmark | None:
    """A table that `score` wrote says which benchmark it is for. That is a given one, or the one that it lies in."""
    try:
        content_id = read_score_file(path).content_id
    except ManifestError:
        return None
    if content_id not in known:
        for folder in path.absolute().parents[2:3]:
            with suppress(ManifestError):
                around = load(folder / MANIFEST)
                known.setdefault(around.content_id, around)
    if content_id not in known and given is not None:
        raise ScoreError(
            f"{path} holds scores for the benchmark {content_id}, but {given.folder} is {given.content_id}. "
            "Give the benchmark that was scored, or score this one."
        )
    return known.get(content_id)
