"""A clip as a tree of any layout lists it."""

from collections.abc import Mapping
from typing import NamedTuple

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.benchmark.layout import AUDIO
from toyadmos2_builder.task.snr import CLEAN


class ListedClip(NamedTuple):
    """Fields with the name of a manifest's column hold its value. Text is empty where the tree does not tell it."""

    #: Its path as the user sees it.
    file: str
    source: Source
    tree_path: str
    recording: str
    #: Its path below the SNR's folder of a benchmark.
    place: str
    machine: str
    section: str
    domain: str
    role: str
    split: str
    label: str
    attributes: Mapping[str, str]
    take: str = ""
    noise_take: str = ""
    damage: str = ""

    @property
    def path(self) -> str:
        """No noise is added to a published clip, so it lies where clean ones do."""
        return f"{AUDIO}/{CLEAN.folder}/{self.place}"
