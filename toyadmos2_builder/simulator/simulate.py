"""Write a synthetic corpus in ToyADMOS2's layout."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from toyadmos2_builder.audio.mix import rms
from toyadmos2_builder.audio.wav import FULL_SCALE, read_wav, wav_size, write_wav
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import StrPath, atomic_write, write_text
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.guard import check_folder, check_room, check_vacant, locked
from toyadmos2_builder.benchmark.layout import WORK
from toyadmos2_builder.corpus.catalog import SIMULATED_MARKER
from toyadmos2_builder.simulator.design import SAMPLE_RATE, Design, Noise, Take, make_design
from toyadmos2_builder.simulator.sound import record

#: Written first. It marks the audio as simulated and the folder as ours, and its last line holds the options.
#: Written last, so a folder that has it is complete.
LEVELS = "stat.csv"
_NOTICE = (
    "This audio is simulated. It was made by `toyadmos2 simulate`, and holds no recording from ToyADMOS2.\n"
    "Scores on it say nothing of the real corpus. Keep this file: it marks benchmarks made from here as simulated.\n\n"
)


@dataclass(frozen=True)
class Simulation:
    """A simulated corpus. `written` counts the files that this run made; the others were there already."""

    folder: Path
    files: int
    written: int
    size_bytes: int


def simulate(
    out: StrPath,
    *,
    machines: Sequence[str] = ("ToyCar", "ToyTrain"),
    models: Sequence[str] = ("B", "D"),
    speeds: Sequence[int | str] = (1, 2, 3, 5),
    microphones: Sequence[int | str] = (1, 2, 3, 4, 5, 6, 7, 8),
    takes: int = 10,
    anomaly_takes: int = 2,
    noise_takes: int = 6,
    seconds: float = 1.0,
    seed: int = 0,
    workers: int | Workers | None = None,
) -> Simulation:
    """Write a synthetic corpus: 48 kHz WAV files with the folders and names of ToyADMOS2, and a `stat.csv`.

    A file depends only on its name, `seconds` and `seed`. A second call writes only the missing files. A call with
    other options replaces the simulator's own files, and leaves any others.

    Args:
        out: the folder for the corpus.
        machines: the machines to simulate: `ToyCar`, `ToyTrain` or both.
        models: the models of each machine, by their letters.
        speeds: the speed levels.
        microphones: the microphones. The car has 1 to 5 and the train has 1 to 8. Each machine gets those that it has.
        takes: the number of takes in each normal series. Each model and speed has two such series.
        anomaly_takes: the number of takes in each anomalous series. Each model and speed has twelve such series.
        noise_takes: the number of takes of each of the four kinds of noise.
        seconds: the length of each recording.
        seed: the seed for every random choice.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        A result with the `folder`, the number of `files` and their `size_bytes`. Its `written` counts the files that
        were not there already.

    Raises:
        BuilderError: an option is out of range.
        FolderError: `out` holds other files, is in use, or has too little free space.
    """
    lists = {"machines": machines, "models": models, "speeds": speeds, "microphones": microphones}
    counts = {"takes": takes, "anomaly_takes": anomaly_takes, "noise_takes": noise_takes}
    design = make_design(**lists, **counts, seconds=seconds, seed=seed)
    folder = Path(out)
    _earlier_design(folder)  # Refuse another's folder before the lock is made in it.
    with locked(folder):
        paths = design.paths()
        _claim(folder, design, paths)
        missing = sum(not _is_whole(folder / path, design) for path in paths)
        if missing or not (folder / LEVELS).exists():
            check_room(folder, missing * wav_size(design.frames, 1))
            (folder / LEVELS).unlink(missing_ok=True)
            with open_workers(workers) as pool:
                done = pool.map(
                    partial(_write_take, folder.absolute(), design), [*design.all_takes()], "Simulating takes", 48
                )
                write_text(folder / LEVELS, "filename,rms\n" + "".join(sorted(line for _, own in done for line in own)))
    return Simulation(folder, len(paths), missing, len(paths) * wav_size(design.frames, 1))


def _earlier_design(folder: Path) -> Design | None:
    """What an earlier run wrote or began to write here, or None for a new or empty folder."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, LookupError, BuilderError):
        return make_design(
            **json.loads((folder / SIMULATED_MARKER).read_text(encoding="utf-8").strip().splitlines()[-1])
        )
    check_folder(folder, "simulate", [WORK])
    return None


def _claim(folder: Path, design: Design, paths: Sequence[str]) -> None:
    """Mark the folder as holding `design`, once the files of any other design or version are gone."""
    marker = _NOTICE + json.dumps({**asdict(design), "version": VERSION}) + "\n"
    if earlier := _earlier_design(folder):
        if (folder / SIMULATED_MARKER).read_text(encoding="utf-8") == marker:
            return
        ours = set(earlier.paths())
        check_vacant(folder, "simulate", (path for path in paths if path not in ours))
        for path in (LEVELS, *ours):
            (folder / path).unlink(missing_ok=True)
    write_text(folder / SIMULATED_MARKER, marker)


def _write_take(folder: Path, design: Design, take: Take) -> list[str]:
    """Write a take unless it is there, and give each file's line of `stat.csv`."""
    files = [folder / path for path in take.paths]
    if all(_is_whole(file, design) for file in files):
        recordings = [read_wav(file)[0] for file in files]
    else:
        recordings = record(take, design.frames, design.seed)
        for file, pcm in zip(files, recordings, strict=True):
            with atomic_write(file) as temporary:
                write_wav(temporary, pcm, SAMPLE_RATE)
    # Both machines' noise files have the same names, so stat.csv puts the machine before them.
    prefix = f"{take.sound.machine}_" if isinstance(take.sound, Noise) else ""
    return [f"{prefix}{file.name},{rms(pcm) / FULL_SCALE!r}\n" for file, pcm in zip(files, recordings, strict=True)]


def _is_whole(file: Path, design: Design) -> bool:
    return file.is_file() and file.stat().st_size == wav_size(design.frames, 1)
