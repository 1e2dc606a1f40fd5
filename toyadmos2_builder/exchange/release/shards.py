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

from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.partial import Portion, portions_of
from toyadmos2_builder.benchmark.wavs import Wav, wavs_of
from toyadmos2_builder.exchange.release.index import MAX_SHARDS

#: An upload cannot be resumed within a file, so a shard is closed once it has this much.
SHARD_BYTES = 1_000_000_000


class Packed(NamedTuple):
    """A WAV, with its row of the manifest and what decides its shard."""

    row: int
    wav: Wav
    portion: Portion
    domain: str


@dataclass(frozen=True)
class Shard:
    name: str
    items: tuple[Packed, ...]

    @property
    def size(self) -> int:
        """The bytes of its WAVs, without the archive's own."""
        return sum(item.wav.size for item in self.items)

    @property
    def rows(self) -> tuple[range, ...]:
        """Its rows of the manifest, as runs."""
        rows = {item.row for item in self.items}
        starts = sorted(row for row in rows if row - 1 not in rows)
        return tuple(map(range, starts, sorted(row + 1 for row in rows if row + 1 not in rows)))


def packing_list(manifest: Manifest) -> list[Packed]:
    table = manifest.table
    return list(map(Packed, range(len(table)), wavs_of(table), portions_of(table), table["domain"].to_pylist()))


def plan_shards(items: Iterable[Packed], domains: Sequence[tuple[str, str]]) -> list[Shard]:
    """Put WAVs into at most `MAX_SHARDS` shards. No shard mixes splits.

    Args:
        domains: each machine and domain, in the spec's order. Joining follows it, so a domain that is appended changes
            only the last shard before it.
    """
    order = {domain: number for number, domain in enumerate(domains)}

    def cell(item: Packed) -> tuple[str, str, int, str, str]:
        snr, machine, split = item.portion
        return split, snr.folder, order.get((machine, item.domain), len(order)), machine, item.domain

    cells = groupby(sorted(items, key=lambda item: (cell(item), item.wav.path)), cell)
    shards = pieces = [piece for _, members in cells for piece in _cut(members)]
    joinings = [(depth, SHARD_BYTES >> halvings) for depth in (3, 2, 1) for halvings in range(20, -1, -1)]
    # Past about 90 GB, which takes a raised quota, even full shards are joined.
    joinings += [(1, SHARD_BYTES << doublings) for doublings in range(1, 21)]
    for depth, least in joinings:
        if len(shards) <= MAX_SHARDS:
            break
        shards = list(_join(pieces, depth, least))
    return [Shard(f"{shard.name}.zip", shard.items) for shard in shards]


def _cut(items: Iterable[Packed]) -> Iterator[Shard]:
    runs: list[list[Packed]] = []
    size = SHARD_BYTES
    for item in items:
        if size >= SHARD_BYTES:
            runs.append([])
            size = 0
        runs[-1].append(item)
        size += item.wav.size
    for number, run in enumerate(runs, 1):
        (snr, machine, split), domain = run[0].portion, run[0].domain
        name = ".".join(("audio", safe_name(split), snr.folder, safe_name(machine), safe_name(domain)))
        yield Shard(name if number == 1 else f"{name}.part{number}", tuple(run))


def _join(pieces: Sequence[Shard], depth: int, least: int) -> Iterator[Shard]:
    """Join the pieces of under `least` bytes that agree in the first `depth` of split, SNR and machine."""

    def family(piece: Shard) -> tuple[str, ...]:
        snr, machine, split = piece.items[0].portion
        return (split, snr.folder, machine)[:depth]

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
            yield Shard(name, tuple(item for piece in run for item in piece.items))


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
        for wav in (item.wav for item in shard.items):
            yield wav.path, wav.file_bytes(benchmark)
            advance(wav.size)

    write_zip(folder / shard.name, members())
