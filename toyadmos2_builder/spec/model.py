"""A resolved spec: defaults filled in, `extends` applied, and every selected value turned to text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from toyadmos2_builder.base.errors import Location
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.spec.scene import Scene
from toyadmos2_builder.spec.values import Between, Drawn
from toyadmos2_builder.task.snr import Snr

Count = int | Literal["all"]
#: A catalog column, and the values that it may have.
Selection = Mapping[str, tuple[str, ...] | Between]
#: The keys and list positions that lead to a value in a spec.
KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Domain:
    """One domain of one machine. `test_select` narrows both test labels, and `anomaly_select` the anomalies alone."""

    machine: str
    name: str
    role: Literal["source", "target"]
    section: str
    train: Count
    normal: Count
    #: Anomalies at each level in `damage`, or in all if that is empty.
    anomaly: Count
    damage: tuple[str, ...] = ()
    select: Selection = field(default_factory=dict)
    exclude: Selection = field(default_factory=dict)
    train_select: Selection = field(default_factory=dict)
    test_select: Selection = field(default_factory=dict)
    anomaly_select: Selection = field(default_factory=dict)
    noise: tuple[str, ...] = ()
    snr_offset_db: Drawn = 0.0
    #: None leaves the choice of columns to the planner.
    balance: tuple[str, ...] | None = None
    clips_per_take: int | None = None
    train_clips_per_take: int | None = None
    anomaly_clips_per_take: int | None = None
    #: Training's side holds the takes of so many clips, even where fewer are used.
    reserve: int = 0
    #: The domain's own, or else that under `audio`. None keeps recordings whole.
    clip_seconds: float | None = None
    #: Clips of noise alone, and of the machine with no noise.
    supplemental_noise: int = 0
    supplemental_machine: int = 0
    scene: Scene = field(default_factory=Scene)

    @property
    def cut_seconds(self) -> float | None:
        """How much of a recording is set aside for each clip."""
        return self.clip_seconds and self.clip_seconds * self.scene.fastest

    def most_per_take(self, split: str, label: str) -> int | None:
        """The cap on a take's clips in one cell."""
        own = {("train", "normal"): self.train_clips_per_take, ("test", "anomaly"): self.anomaly_clips_per_take}
        return own.get((split, label)) or self.clips_per_take


class Challenge(NamedTuple):
    """The machines whose tests are released blind, and those whose attributes are not told."""

    evaluation: tuple[str, ...] = ()
    hide_attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spec:
    """All that a spec says. `data` is the same as JSON values: itself a valid spec, and what manifests store."""

    name: str
    version: str
    seed: int
    patterns: tuple[Mapping[str, str], ...]
    sample_rate: int
    clip_seconds: float | None
    channels: Literal["separate", "stack"]
    bits: int
    resampler: Literal["soxr", "resampy"]
    #: None is clean.
    snr_db: tuple[float | None, ...]
    level: Literal["source", "corpus", "clip"] | float
    gain: Literal["fixed", "balanced"]
    #: ("take",), ("recording",), or catalog columns. Empty until `with_split` has settled the default.
    split_by: tuple[str, ...]
    #: `detector`, and that detector's options.
    baseline: Mapping[str, Any]
    accept: Mapping[str, str]
    publish: Mapping[str, Any]
    #: In written order, machine after machine. Empty where a workbook or a tree chose the clips.
    domains: tuple[Domain, ...]
    data: Mapping[str, Any]
    challenge: Challenge = field(default_factory=Challenge)
    #: If stated, it draws the training clips again.
    train_seed: int | None = None
    origin: str = field(default="spec", compare=False)
    #: Where each value was written, such as `spec.yaml, line 12`. Inherited values point to the extended domain.
    places: Mapping[KeyPath, Location] = field(default_factory=dict, compare=False, repr=False)

    @property
    def machines(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(domain.machine for domain in self.domains))

    @property
    def snrs(self) -> list[Snr]:
        """Cleanest first."""
        return sorted(map(Snr.of, self.snr_db))

    @property
    def stated(self) -> dict[tuple[str, str], tuple[str, ...]]:
        """The damage levels of each machine and domain, as `cells_of` takes them."""
        return {(domain.machine, domain.name): domain.damage for domain in self.domains}

    @property
    def noisy(self) -> bool:
        return any(snr_db is not None for snr_db in self.snr_db)

    @property
    def responses(self) -> set[str]:
        """The files that the scenes name."""
        return {path for domain in self.domains for path in domain.scene.responses}

    def where(self, *keys: str | int) -> Location:
        """The place of the value at `keys`, or of the nearest value that holds it."""
        known = (self.places[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.places)
        return next(known, Location(self.origin))


#: A shipped spec's name, a YAML or JSON file, a mapping with the same keys, or a spec.
SpecSource = StrPath | Mapping[str, Any] | Spec


def values_in_words(values: tuple[str, ...] | Between) -> str:
    """What a selection allows in one column."""
    return str(values) if isinstance(values, Between) else ", ".join(values)
