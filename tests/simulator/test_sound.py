from itertools import combinations

import numpy as np
import pytest
from scipy import signal, stats

from toyadmos2_builder.simulator.design import Noise, Take, ToySeries
from toyadmos2_builder.simulator.sound import TOYS, record

CAR = ToySeries("ToyCar", "B", 1, 1)


def heard(sound, number=1, mic=1, frames=24000):
    return record(Take(sound, number, (mic,)), frames, 0)[0][:, 0].astype(float)


def bands(sound, number=1, mic=1):
    """Levels in dB of bands 375 Hz wide, below 8 kHz."""
    return 10 * np.log10(signal.welch(heard(sound, number, mic), 48000, nperseg=128)[1][1:21])


def distance(first, second):
    return np.std(first - second)


@pytest.mark.parametrize("machine", TOYS)
def test_harmonics_follow_speed(machine):
    def pitch(speed):
        power = np.abs(np.fft.rfft(heard(ToySeries(machine, "B", 1, speed), frames=48000)))
        candidates = np.arange(80, 280, 0.1)
        return max(candidates, key=lambda hertz: np.log(power[np.rint(hertz * np.arange(1, 17)).astype(int)]).sum())

    toy = TOYS[machine]
    assert pitch(3) / pitch(1) == pytest.approx(1 + 2 * toy.step_hz / toy.motor_hz, rel=0.02)


def test_models_microphones_and_noises_differ_more_than_takes_do():
    between_takes = distance(bands(CAR), bands(CAR, 2))
    assert 0 < 2 * between_takes < distance(bands(CAR), bands(CAR._replace(model="D")))
    assert 2 * between_takes < distance(bands(CAR), bands(CAR, mic=4))
    for first, second in combinations([bands(Noise("ToyCar", kind)) for kind in (1, 2, 3, 4)], 2):
        assert distance(first, second) > 2 * between_takes


def test_microphones_hear_one_event():
    def coherence(other):
        return np.median(signal.coherence(heard(CAR), other, 48000, nperseg=1024)[1][10:80])

    assert coherence(heard(CAR, mic=4)) > 0.9 > 0.3 > coherence(heard(CAR, 2, mic=4))


@pytest.mark.parametrize("machine", TOYS)
@pytest.mark.parametrize("defect", "abcd")
def test_defects_grow_with_damage(machine, defect):
    def level(damage):
        """The mean level where the defect is."""
        sound, place = (
            ToySeries(machine, "B", 1, 1, defect, damage),
            round(TOYS[machine].defects[defect].centre_hz / 375),
        )
        return np.mean([bands(sound, number)[place - 1] for number in range(8)])

    low, mid, high = map(level, "LMH")
    assert low < mid < high


def test_loudness_does_not_tell_the_label():
    normal = [np.std(heard(CAR, number, frames=4800)) for number in range(200)]
    broken = [CAR._replace(defect=defect, damage="H") for defect in "abcd"]
    anomaly = [np.std(heard(sound, number, frames=4800)) for sound in broken for number in range(50)]
    assert stats.mannwhitneyu(anomaly, normal).statistic / 200**2 == pytest.approx(0.5, abs=0.08)
