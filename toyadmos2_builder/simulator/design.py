"""What a simulated corpus holds, and ToyADMOS2's names for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from toyadmos2_builder.base.arguments import as_names
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.task.choosing import choose_among

SAMPLE_RATE = 48_000
MICROPHONES = {"ToyCar": 5, "ToyTrain": 8}
MODELS, SPEEDS, DEFECTS, DAMAGES, NOISES = "ABCDE", (1, 2, 3, 4, 5), "abcd", "LMH", (1, 2, 3, 4)
#: The real corpus has recordings of 12 s, at most 260 takes in a series and 1,800 of a noise, and 300,000 files.
SECONDS = (0.1, 60.0)
MAX_TAKES = 2_000
MAX_FILES = 500_000
#: For each unit and speed, its number among a model's 30 normal series. These are the real ones of ToyCar's model A.
_NORMAL_SERIES = {1: (1, 7, 14, 19, 25), 2: (3, 8, 13, 20, 26)}


class ToySeries(NamedTuple):
    """One sitting of one unit at one speed. `defect` and `damage` are empty for a normal one."""

    machine: str
    model: str
    unit: int
    speed: int
    defect: str = ""
    damage: str = ""

    @property
    def folder(self) -> str:
        return f"{self.machine}/{'anomaly' if self.defect else 'normal'}"

    @property
    def name(self) -> str:
        model = MODELS.index(self.model)
        if self.defect:
            number = 60 * model + 15 * DEFECTS.index(self.defect) + 5 * DAMAGES.index(self.damage) + self.speed
            code, fault = f"A{number:03}", f"-{self.defect}-damage{self.damage}"
        else:
            code, fault = f"N{30 * model + _NORMAL_SERIES[self.unit][self.speed - 1]:03}", ""
        return f"{self.machine.removeprefix('Toy')[0]}{code}-car{self.model}{self.unit}-speed{self.speed}{fault}"


class Noise(NamedTuple):
    """One kind of noise, recorded through a machine's microphones."""

    machine: str
    kind: int

    @property
    def folder(self) -> str:
        return f"{self.machine}/env_noise"

    @property
    def name(self) -> str:
        return f"N{self.kind}"


class Take(NamedTuple):
    """One stretch of time, which each microphone writes to a file of its own."""

    sound: ToySeries | Noise
    number: int
    microphones: tuple[int, ...]

    @property
    def paths(self) -> list[str]:
        return [f"{self.sound.folder}/{self.sound.name}_mic{mic}_{self.number:05}.wav" for mic in self.microphones]


@dataclass(frozen=True)
class Design:
    """`simulate`'s options, checked, and with lists in one order and spelling."""

    machines: tuple[str, ...]
    models: tuple[str, ...]
    speeds: tuple[int, ...]
    microphones: tuple[int, ...]
    takes: int
    anomaly_takes: int
    noise_takes: int
    seconds: float
    seed: int

    @property
    def frames(self) -> int:
        return round(self.seconds * SAMPLE_RATE)

    @property
    def files(self) -> int:
        return sum(n * len(self.microphones_of(machine)) for machine in self.machines for _, n in self._sounds(machine))

    def microphones_of(self, machine: str) -> tuple[int, ...]:
        return tuple(mic for mic in self.microphones if mic <= MICROPHONES[machine])

    def all_takes(self) -> Iterator[Take]:
        for machine in self.machines:
            microphones = self.microphones_of(machine)
            for sound, count in self._sounds(machine):
                yield from (Take(sound, number, microphones) for number in range(1, count + 1))

    def paths(self) -> list[str]:
        return [path for take in self.all_takes() for path in take.paths]

    def _sounds(self, machine: str) -> Iterator[tuple[ToySeries | Noise, int]]:
        for model, speed in product(self.models, self.speeds):
            yield from ((ToySeries(machine, model, unit, speed), self.takes) for unit in (1, 2))
            # As in most of the real corpus, unit 1 has defects a and b, and unit 2 has c and d.
            for defect, damage in product(DEFECTS, DAMAGES):
                yield (
                    ToySeries(machine, model, 1 + DEFECTS.index(defect) // 2, speed, defect, damage),
                    self.anomaly_takes,
                )
        yield from ((Noise(machine, kind), self.noise_takes) for kind in NOISES)


def make_design(**options: Any) -> Design:
    """Check the fields of a `Design`. A list may also be one value, or text with commas, in any letter case.

    Raises:
        BuilderError: a value is not one that ToyADMOS2 has, or is out of range.
    """
    seconds = options["seconds"]
    if not isinstance(seconds, int | float) or not SECONDS[0] <= seconds <= SECONDS[1]:
        raise BuilderError(f"seconds is {seconds!r}; expected a number from {SECONDS[0]:g} to {SECONDS[1]:g}.")
    design = Design(
        machines=_chosen("machines", options["machines"], list(MICROPHONES)),
        models=_chosen("models", options["models"], list(MODELS)),
        speeds=_chosen("speeds", options["speeds"], SPEEDS),
        microphones=_chosen("microphones", options["microphones"], range(1, max(MICROPHONES.values()) + 1)),
        takes=_whole("takes", options["takes"], 1, MAX_TAKES),
        anomaly_takes=_whole("anomaly_takes", options["anomaly_takes"], 0, MAX_TAKES),
        noise_takes=_whole("noise_takes", options["noise_takes"], 0, MAX_TAKES),
        seconds=float(seconds),
        seed=_whole("seed", options["seed"], 0, None),
    )
    for machine in design.machines:
        if not design.microphones_of(machine):
            raise BuilderError(
                f"{machine} has microphones 1 to {MICROPHONES[machine]}, and none of them is chosen. "
                "Add one, or leave that machine out."
            )
    if design.files > MAX_FILES:
        raise BuilderError(f"These options make {design.files:,} files; the limit is {MAX_FILES:,}. Lower the takes.")
    return design


def _chosen(option: str, given: Any, choices: Sequence[Any]) -> tuple[Any, ...]:
    words = [word for item in as_names(given) for word in item.replace(",", " ").split()]
    return tuple(sorted(choose_among(option.removesuffix("s"), words or [""], choices, "ToyADMOS2")))


def _whole(option: str, value: Any, least: int, most: int | None) -> int:
    if not isinstance(value, int) or value < least or (most is not None and value > most):
        span = f"of {least} or more" if most is None else f"from {least} to {most:,}"
        raise BuilderError(f"{option} is {value!r}; expected a whole number {span}.")
    return value
