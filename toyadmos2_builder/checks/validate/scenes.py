"""Do the rows' effects follow a domain's scene?"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.audio.effects.speed import as_ratio
from toyadmos2_builder.benchmark.manifest.effects import MICROPHONE, Effect, read_effects
from toyadmos2_builder.benchmark.manifest.parts import SIGNAL, noises_in
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.spec.scene import Chain, Scene, Step
from toyadmos2_builder.spec.values import Between, extremes, may_give


def scene_misfits(rows: Rows, part: np.ndarray, scene: Scene) -> Iterator[tuple[str, np.ndarray]]:
    """Each key of a scene, with those rows of `part` that have other effects."""

    def wrong(name: str, among: np.ndarray, chain: Chain, in_room: bool) -> np.ndarray:
        return among[~rows.tested(name, among, partial(_follows, chain, in_room))]

    def having(name: str) -> np.ndarray:
        return part[rows.table[name].take(part).is_valid().to_numpy()]

    in_room = scene.room is not None
    yield "machine", wrong(SIGNAL.effects, having(SIGNAL.start), scene.machine, in_room)
    yield "microphone", wrong(MICROPHONE, part, scene.microphone, False)
    heard = [having(it.start) for it in noises_in(rows.table.column_names)]
    # Where each channel has noises of its own, the loudspeakers repeat.
    offenders = [
        wrong(it.effects, own, scene.noise[number % len(scene.noise)], in_room)
        for number, (it, own) in enumerate(zip(noises_in(rows.table.column_names), heard, strict=True))
    ]
    noisy, counts = np.unique(np.concatenate(heard), return_counts=True)
    yield "noise", np.unique(np.concatenate([*offenders, noisy[counts % len(scene.noise) > 0]]))


def _follows(chain: Chain, in_room: bool, text: str | None) -> bool:
    try:
        effects = [it for it in read_effects(text) if it.name not in (*COLOURS, "to_channel")]
    except ValueError:
        return False
    names = [*(step.name for step in chain), *["room"] * in_room]
    return names == [effect.name for effect in effects] and all(map(_gives, chain, effects))


def _gives(step: Step, effect: Effect) -> bool:
    if step.name != "speed":
        return may_give(step.value, effect.value)
    rounded = [float(as_ratio(value)) for value in extremes(step.value)]
    return effect.value in (Between(*rounded) if isinstance(step.value, Between) else rounded)
