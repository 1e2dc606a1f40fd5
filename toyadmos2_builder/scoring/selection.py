"""Which detectors a call means, and which of its options each of them gets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toyadmos2_builder.base.errors import listing, suggest
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.detectors import gpus
from toyadmos2_builder.detectors.base import Detector, DetectorError
from toyadmos2_builder.detectors.registry import BUILT_IN, CONTROLS, ENSEMBLE, Choice, choose

Named = str | type[Detector]
DEFAULT_DETECTOR = "ae"
#: It needs no training, so a build has its scores long before the baseline's.
QUICK_DETECTOR = "knn"
_HERE = Workers()


@dataclass(frozen=True)
class Lineup:
    """The detectors that hear audio, an ensemble's members among them, and the ensemble if there is one."""

    detectors: tuple[Choice, ...]
    ensemble: Choice | None = None
    members: tuple[Choice, ...] = ()

    @property
    def controls(self) -> tuple[Choice, ...]:
        """The controls that the call did not name, and that are scored all the same."""
        named = {choice.name for choice in self.detectors}
        return tuple(choose(name).configured({}) for name in CONTROLS if name not in named)


def select(
    detectors: Sequence[Named],
    options: Mapping[str, object],
    baseline: Mapping[str, Any],
    workers: Workers | None = _HERE,
) -> Lineup:
    """Settle a call's detectors and options.

    Args:
        detectors: if empty, the baseline's.
        options: `KEY` goes to every detector that takes it, and `NAME.KEY` to one. `preset` goes to those that have
            a preset of that name.
        baseline: the spec's. Its options hold for its detector, and for those that train the same kind of model.
        workers: where they will train, which settles `device`. With None, no GPU is looked for.

    Raises:
        DetectorError: a detector or option is unknown or unfit, or no detector takes an option.
        MissingExtraError: a detector needs an extra that is not installed.
    """
    baseline = dict(baseline)
    reference = _baseline_name(str(baseline.pop("detector", DEFAULT_DETECTOR)))
    chosen: dict[str, Choice] = {}
    for detector in detectors or [reference]:
        _add(chosen, detector)
    unused = set(options)

    def settled(choice: Choice) -> Choice:
        inherited, given = _inherited(choice, reference, baseline), _addressed(choice, options)
        unused.difference_update(key for key, _ in given)
        return choice.configured({option: options[key] for key, option in given}, from_spec=inherited)

    ensemble, members = None, []
    if ENSEMBLE in chosen:
        ensemble = settled(chosen.pop(ENSEMBLE))
        named = ensemble.options["members"] or [name for name in chosen if name not in CONTROLS]
        members = list(dict.fromkeys(name if name in chosen else _add(chosen, name) for name in named))
    ready = {name: settled(choice) for name, choice in chosen.items()}
    if unused:
        raise _not_taken(min(unused), options, [*ready.values(), *filter(None, [ensemble])])
    if ensemble and (len(members) < 2 or ENSEMBLE in members):
        raise DetectorError(
            f"An ensemble needs two or more other detectors; it has {listing(members) or 'none'}. Add them with "
            f"--detector, or give --option ensemble.members=A,B or ensemble.preset={' or '.join(ensemble.presets)}."
        )
    if workers is not None:
        ready |= _placed(ready.values(), workers)
    return Lineup(tuple(ready.values()), ensemble, tuple(ready[name] for name in members))


def _placed(choices: Iterable[Choice], workers: Workers) -> dict[str, Choice]:
    """Turn the built-in detectors' `auto` into a device, so that keys and results name the one that trains them."""
    unsettled = [it for it in choices if not it.origin and it.options.get("device") in ("auto", "cuda")]
    device = "cuda" if unsettled and workers.all_say(gpus.has_gpu) else "cpu"
    for choice in unsettled:
        with choice.blamed():
            gpus.require_gpu(choice.options["device"] in ("auto", device))
    return {it.name: replace(it, options={**it.options, "device": device}) for it in unsettled}


def _baseline_name(name: str) -> str:
    """Specs and manifests are passed around, so one must never make us run a file."""
    if name not in (allowed := set(BUILT_IN) - {ENSEMBLE, *CONTROLS}):
        raise DetectorError(
            f"The spec's baseline.detector is {name!r}; expected one built-in detector that is not a control. "
            f"{suggest(name, allowed)} Run any other with `toyadmos2 score --detector`."
        )
    return name


def _add(chosen: dict[str, Choice], detector: Named) -> str:
    choice = choose(detector)
    for other in chosen.values():
        if other.name.lower() == choice.name.lower() and other.origin != choice.origin:
            raise DetectorError(f"Two detectors are called {choice.name}, so their results would collide. Rename one.")
    chosen.setdefault(choice.name, choice)
    return choice.name


def _inherited(choice: Choice, reference: str, baseline: Mapping[str, Any]) -> Mapping[str, Any]:
    if choice.name == reference:
        return baseline
    # Only a detector with the same needs can share the model, and then the baseline's libraries are installed.
    if not baseline or choice.origin or not choice.model_class or BUILT_IN[choice.name][1] != BUILT_IN[reference][1]:
        return {}
    built = choose(reference).configured({}, from_spec=baseline)
    if built.model_class is None or not issubclass(choice.model_class, built.model_class):
        return {}
    return {key: value for key, value in baseline.items() if key in built.model_options or key == "preset"}


def _addressed(choice: Choice, options: Mapping[str, object]) -> list[tuple[str, str]]:
    """The keys that are meant for a detector, each with its option's name. Those that name the detector come last."""
    general, own = [], []
    for key, value in options.items():
        name, _, option = key.rpartition(".")
        option = option.replace("-", "_")
        if name.lower().replace("_", "-") == choice.name.lower().replace("_", "-"):
            own.append((key, option))
        elif not name and (option in choice.parameters or (option == "preset" and str(value) in choice.presets)):
            general.append((key, option))
    return general + own


def _not_taken(key: str, options: Mapping[str, object], choices: Sequence[Choice]) -> DetectorError:
    names = [choice.name for choice in choices]
    name, _, option = key.rpartition(".")
    if name:
        return DetectorError(f"The option {key} is for {name!r}, which is not in this call. {suggest(name, names)}")
    if option == "preset":
        presets = [preset for choice in choices for preset in choice.presets]
        step = suggest(str(options[key]), presets) if presets else "They have no presets: leave it out."
        return DetectorError(f"No detector in this call ({listing(names)}) has a preset {options[key]!r}. {step}")
    known = [parameter for choice in choices for parameter in choice.parameters]
    step = "For other seeds, use --seeds." if option in ("seed", "seeds") else suggest(option, known)
    return DetectorError(f"No detector in this call ({listing(names)}) takes the option {key!r}. {step}")
