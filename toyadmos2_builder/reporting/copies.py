"""What a build's summary, the report and the datasheet say of recordings that were joined as copies."""

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.benchmark.manifest.store import Manifest

_SHOWN = 3


def joined_copies(manifest: Manifest) -> str | None:
    """A sentence that counts them, and names the first few. None if there are none."""
    if not (takes := manifest.copies):
        return None
    named = [" = ".join(paths[:_SHOWN]) + " = …" * (len(paths) > _SHOWN) for paths in takes[:_SHOWN]]
    rest = [f"and {len(takes) - _SHOWN:,} more"] * (len(takes) > _SHOWN)
    return printable(
        f"{counted(sum(map(len, takes)), 'recording')} share audio, and were joined into "
        f"{counted(len(takes), 'take')}: {'; '.join([*named, *rest])}."
    )
