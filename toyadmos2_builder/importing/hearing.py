"""Read each clip of a tree once, for all that its row and the audit need."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soundfile

from toyadmos2_builder.audio.cues import file_cues, sound_cues
from toyadmos2_builder.audio.decode import Header, scan
from toyadmos2_builder.audio.fingerprint import words_of
from toyadmos2_builder.audio.mix import peak, rms
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import as_float, bits_of, pcm_sha256
from toyadmos2_builder.base.errors import AudioError, Fault, Location, counted
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.importing.clips import ListedClip

#: Fewer clips than this are heard before worker processes would have started.
_PARALLEL_CLIPS = 500


class HeardClip(NamedTuple):
    """What a clip's file holds."""

    rate: int
    frames: int
    channels: int
    bits: int
    rms: float
    peak: float
    #: Of its samples as a WAV holds them, and as a recording is hashed.
    sha256: str
    recording_sha256: str
    #: In the order of `CUE_NAMES`.
    cues: tuple[float | None, ...]
    #: Its fingerprint, as (channels, words).
    words: np.ndarray
    #: Whether the file itself can serve as the benchmark's WAV.
    is_linkable: bool


def hear_all(clips: Sequence[ListedClip], workers: int | Workers | None) -> tuple[list[HeardClip], list[Fault]]:
    """What each clip holds; or the faults, if some cannot be read or their rates differ."""
    with open_workers(workers if len(clips) >= _PARALLEL_CLIPS else 1) as pool:
        outcomes = dict(pool.map(_hear, [clip.source for clip in clips], "Reading the clips", 64))
    faults = [Fault(outcome) for clip in clips if isinstance(outcome := outcomes[clip.source], str)]
    heard = [(clip, outcome) for clip in clips if isinstance(outcome := outcomes[clip.source], HeardClip)]
    return [outcome for _, outcome in heard], [*faults, *_odd_rates(heard)]


def read_samples(source: Source) -> tuple[np.ndarray, Header, str]:
    """A file's samples as a benchmark's WAV holds them, with its header and its hash as a recording.

    Raises:
        AudioError: it is damaged, or no such WAV can hold exactly its samples.
    """
    blocks: list[np.ndarray] = []
    header, sha256 = scan(source, blocks.append)
    if not header.lossless:
        raise AudioError(f"{source}: it is in a lossy format ({header.codec}). Use the WAV that was published.")
    samples = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    for bits in (24,) if header.bits == 24 else (16, 24):
        steps = (np.clip(samples, -1, 1 - 2.0 ** (1 - bits)) * 2 ** (bits - 1)).astype(np.int32)
        pcm = steps.astype(np.int16) if bits == 16 else steps << 8
        if np.array_equal(as_float(pcm), samples):
            return pcm, header, sha256
    raise AudioError(
        f"{source}: its {header.bits}-bit samples do not fit 16 or 24 bits, and an import changes no sample. "
        "Use the WAV that was published, or convert the tree to 24-bit PCM."
    )


def _hear(source: Source) -> HeardClip | str:
    try:
        pcm, header, recording_sha256 = read_samples(source)
    except AudioError as error:
        return str(error)
    samples = as_float(pcm)
    return HeardClip(
        rate=header.rate,
        frames=len(pcm),
        channels=pcm.shape[1],
        bits=bits_of(pcm),
        rms=rms(samples),
        peak=peak(pcm),
        sha256=pcm_sha256(pcm),
        recording_sha256=recording_sha256,
        cues=(*sound_cues(pcm, header.rate), *file_cues([header])),
        words=words_of(samples, header.rate),
        is_linkable=source.member is None and _is_plain_wav(source.file, pcm),
    )


def _is_plain_wav(file: str, pcm: np.ndarray) -> bool:
    """Whether `read_wav` gives these samples. The header may be longer than ours."""
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(file) as sound:
        return sound.format in ("WAV", "WAVEX") and (sound.subtype, sound.frames) == (f"PCM_{bits_of(pcm)}", len(pcm))
    return False


def _odd_rates(heard: Sequence[tuple[ListedClip, HeardClip]]) -> Iterator[Fault]:
    """A benchmark has one rate, and an import resamples nothing."""
    rates = Counter(own.rate for _, own in heard)
    for usual, count in rates.most_common(1):
        machines = {clip.machine for clip, own in heard if own.rate == usual}
        for clip, own in (pair for pair in heard if pair[1].rate != usual):
            step = "Use the file that was published" if clip.machine in machines else f"Give {clip.machine} by itself"
            yield Location(clip.file).fault(
                f"its sample rate is {own.rate} Hz, and that of {counted(count, 'other clip')} is {usual} Hz. {step}"
            )
