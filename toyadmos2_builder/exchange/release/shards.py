"""Divide a benchmark's WAVs among zip archives whose bytes depend on those WAVs alone.

Each domain of each machine, at each SNR and in each split, has a shard of its own, so adding an SNR or a domain leaves
the other shards as they are. Where that would be too many files, the smallest are joined first: the large ones, which
are costly to upload again, still keep their names and bytes.
"""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from toyadmos2_builder.audio.wav import HEADER_BYTES, pcm_sha256, read_wav, wav_header
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.exchange.release.index import MAX_SHARDS
from toyadmos2_builder.manifest.partial import Group, groups_of
from toyadmos2_builder.manifest.store import Manifest

#: An upload cannot be resumed within a file, so a shard is closed once it has this much.
SHARD_BYTES = 1_000_000_000


class Wav(NamedTuple):
    """What a manifest says of one WAV. `size` is that of the file, in bytes."""

    row: int
    path: str
    sha256: str
    size: int
    group: Group
    domain: str


@dataclass(frozen=True)
class Shard:
    name: str
    wavs: tuple[Wav, ...]

    @property
    def size(self) -> int:
        """The bytes of its WAVs, without the archive's own."""
        return sum(wav.size for wav in self.wavs)

    @property
    def rows(self) -> tuple[range, ...]:
        """Its rows of the manifest, as runs."""
        rows = {wav.row for wav in self.wavs}
        starts = sorted(row for row in rows if row - 1 not in rows)
        return tuple(map(range, starts, sorted(row + 1 for row in rows if row + 1 not in rows)))


def wavs_of(manifest: Manifest) -> list[Wav]:
    columns = (manifest.table[name].to_pylist() for name in ("path", "sha256", "frames", "channel", "domain"))
    rows = enumerate(zip(*columns, groups_of(manifest.table), strict=True))
    return [
        Wav(row, path, sha256, HEADER_BYTES + 2 * frames * len(channels), group, domain)
        for row, (path, sha256, frames, channels, domain, group) in rows
    ]


def plan_shards(wavs: Iterable[Wav], domains: Sequence[tuple[str, str]]) -> list[Shard]:
    """Put WAVs of up to Zenodo's 50 GB into at most `MAX_SHARDS` shards. No shard mixes splits.

    Args:
        domains: each machine and domain, in the spec's order. Joining follows it, so a domain that is appended changes
            only the last shard before it.
    """
    order = {domain: number for number, domain in enumerate(domains)}

    def cell(wav: Wav) -> tuple[str, str, int, str, str]:
        snr, machine, split = wav.group
        return split, snr, order.get((machine, wav.domain), len(order)), machine, wav.domain

    cells = groupby(sorted(wavs, key=lambda wav: (cell(wav), wav.path)), cell)
    shards = pieces = [piece for _, members in cells for piece in _cut(members)]
    joinings = ((depth, SHARD_BYTES >> halvings) for depth in (3, 2, 1) for halvings in range(20, -1, -1))
    for depth, least in joinings:
        if len(shards) <= MAX_SHARDS:
            break
        shards = list(_join(pieces, depth, least))
    return [Shard(f"{shard.name}.zip", shard.wavs) for shard in shards]


def _cut(wavs: Iterable[Wav]) -> Iterator[Shard]:
    runs: list[list[Wav]] = []
    size = SHARD_BYTES
    for wav in wavs:
        if size >= SHARD_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(wav)
        size += wav.size
    for number, run in enumerate(runs, 1):
        (snr, machine, split), domain = run[0].group, run[0].domain
        name = ".".join(("audio", safe_name(split), snr, safe_name(machine), safe_name(domain)))
        yield Shard(name if number == 1 else f"{name}.part{number}", tuple(run))


def _join(pieces: Sequence[Shard], depth: int, least: int) -> Iterator[Shard]:
    """Join the pieces of under `least` bytes that agree in the first `depth` of split, SNR and machine."""

    def family(piece: Shard) -> tuple[str, ...]:
        snr, machine, split = piece.wavs[0].group
        return (split, snr, machine)[:depth]

    for _, members in groupby(pieces, family):
        runs: list[list[Shard]] = []
        size = least
        for piece in members:
            if (added := piece.size) >= least:
                yield piece
                continue
            if size >= least:
                runs.append([])
                size = 0
            runs[-1].append(piece)
            size += added
        for run in runs:
            name = run[0].name if len(run) == 1 else f"{run[0].name}.and-more"
            yield Shard(name, tuple(wav for piece in run for wav in piece.wavs))


def write_zip(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    """Write an archive with no date, owner or system in it. Nothing is compressed: zlib's output varies by build."""
    with zipfile.ZipFile(path, "x") as archive:
        for name, content in members:
            info = zipfile.ZipInfo(name)
            info.create_system = 3
            info.external_attr = 0o100644 << 16
            archive.writestr(info, content)


def write_shard(shard: Shard, benchmark: Path, folder: Path, advance: Callable[[float], None]) -> None:
    """Write a shard from the samples in a benchmark folder. Tags that a player or editor added are left behind.

    Raises:
        AudioError: a WAV is missing, or is not what the manifest says.
    """

    def members() -> Iterator[tuple[str, bytes]]:
        for wav in shard.wavs:
            pcm, rate = read_wav(benchmark / wav.path)
            if pcm_sha256(pcm) != wav.sha256:
                raise AudioError(
                    f"{benchmark / wav.path} is not as in the manifest. Run the build again to restore it."
                )
            yield wav.path, wav_header(len(pcm), pcm.shape[1], rate) + pcm.astype("<i2").tobytes()
            advance(wav.size)

    write_zip(folder / shard.name, members())
