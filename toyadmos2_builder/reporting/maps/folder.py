"""The folder that `inspect` writes. A new run replaces the files of the last, and touches no others."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toyadmos2_builder.base.files import walk, write_text
from toyadmos2_builder.benchmark.guard import check_folder, check_vacant, scratch

PAGE = "index.html"
MEASURES = "measures.csv"
MAPS = "maps"
SOUNDS = "sounds"
#: Lists the files that `inspect` wrote.
_RECORD = ".inspect-files"


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Give an empty folder, whose files take the place of the last run's in `out` if the block succeeds.

    Raises:
        FolderError: `out` is a file, or has files of someone else's where ours would go.
    """
    check_folder(out, "inspect", ours=None)
    record = out / _RECORD
    recorded = set(record.read_text(encoding="utf-8").splitlines()) if record.is_file() else set()
    old = [name for name in (PAGE, MEASURES, MAPS, SOUNDS) if (out / name).is_file()]
    old += [f"{name}/{path}" for name in (MAPS, SOUNDS) if (out / name).is_dir() for path in walk(out / name)]
    check_vacant(out, "inspect", sorted(set(old) - recorded))
    with scratch(out) as staging:
        yield staging
        new = sorted(walk(staging))
        for path in old:
            (out / path).unlink()
        write_text(record, "".join(f"{path}\n" for path in new))
        for path in new:
            (out / path).parent.mkdir(exist_ok=True)
            (staging / path).replace(out / path)
