"""What all machines of a draft share: the clips' length and rate, the noise, and what the split goes by."""

from collections.abc import Mapping

import pandas as pd

from toyadmos2_builder.corpus.lengths import clips_in, one_channel
from toyadmos2_builder.corpus.model import SPLIT
from toyadmos2_builder.drafting.sides import sides_among
from toyadmos2_builder.task.evidence import SERIES

#: ToyADMOS2's recordings have 12 s, and DCASE's up to 18. Longer ones are cut.
_LONGEST_WHOLE = 20
_LENGTHS = (10, 5, 4, 3, 2, 1, 0.5, 0.25, 0.1, 0.05, 0.02, 0.01)
#: Clips are cut shorter, down to 1 s, until a machine has so many normal ones.
_WANTED_CLIPS = 40
_RATE = 16000


def clip_seconds(rows: pd.DataFrame, noise: pd.DataFrame) -> float | None:
    """The longest usual length that nine recordings in ten can give, of each label. None keeps them whole."""
    normals = one_channel(rows[rows["label"] == "normal"])

    def suffices(seconds: float | None) -> bool:
        return clips_in(normals, seconds).groupby(normals["machine"]).sum().min() >= _WANTED_CLIPS

    # Noise that is shorter than a clip would be repeated within it.
    of_noise = 1.01 * noise["_seconds"].median() if len(noise) else _LONGEST_WHOLE
    longest = min(_LONGEST_WHOLE, max(1, of_noise))
    spans = rows.groupby("machine")["_seconds"].agg(["min", "max"])
    is_even = (spans["max"] <= 1.001 * spans["min"]).all() and spans["max"].max() <= longest
    if is_even and (suffices(None) or spans["min"].min() < 2):
        return None
    shortest = min(longest, rows.groupby(["machine", "label"])["_seconds"].quantile(0.1, "lower").min())
    fitting = [seconds for seconds in _LENGTHS if seconds <= shortest] or [_LENGTHS[-1]]
    return next(seconds for seconds in fitting if seconds <= 1 or suffices(seconds))


def sample_rate(rows: pd.DataFrame) -> int:
    """The field's usual rate, or the lowest of the recordings', so that no band is in some clips alone."""
    return max(1000, min(_RATE, int(rows["_rate"].min())))


def noise_kinds_by_machine(noise: pd.DataFrame, machines: list[str]) -> Mapping[str, list[str]]:
    """Each machine's kinds, the most plentiful first. All machines share the SNRs, so all have some or none has."""
    kinds = {}
    for machine in machines:
        seconds = one_channel(noise[noise["machine"].isin([machine, ""])]).groupby("noise")["_seconds"].sum()
        kinds[machine] = list(seconds.round(-1).sort_values(ascending=False, kind="stable").index)
    return kinds if all(kinds.values()) else {machine: [] for machine in machines}


def split_by(rows: pd.DataFrame) -> str:
    """The corpus's own split, where that can be tested; or else series, where there are two to divide; or takes."""
    machines = [own for _, own in rows.groupby("machine")]
    if SPLIT in rows and all(map(_has_split, machines)):
        return SPLIT
    if SERIES in rows and (rows[SERIES] != "").any():
        normals = (own[own["label"] == "normal"] for own in machines)
        if all(own[SERIES].where(own[SERIES] != "", own["take"]).nunique() > 1 for own in normals):
            return SERIES
    return "take"


def _has_split(rows: pd.DataFrame) -> bool:
    train, test = (set(rows["label"][rows[SPLIT].isin(names)]) for names in sides_among(rows[SPLIT]))
    return "normal" in train and len(test) == 2
