"""How often `validate` accuses a tree of real audio that has no fault, and finds those that are planted in it."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

import toyadmos2_builder
from benchmarks.cues import RATE
from benchmarks.drone import DRONE
from toyadmos2_builder.checks.codes import CODES

SECONDS, CLIPS = 2, 48


def pieces_of(drone):
    """(flights, pieces, samples) of healthy flights. No two pieces overlap."""
    flights = [soundfile.read(file)[0] for file in sorted(drone.glob("flights/normal_*"))]
    count = min(map(len, flights)) // (SECONDS * RATE)
    return np.array([flight[: count * SECONDS * RATE].reshape(count, -1) for flight in flights])


def drawn(pieces, random, *, by_flight):
    """Training, normal and "anomalous" clips: each from anywhere, or each kind from four flights of its own."""
    if by_flight:
        kinds = random.permutation(pieces)[:12].reshape(3, -1, pieces.shape[2])
        return np.array([random.permutation(kind)[:CLIPS] for kind in kinds])
    return random.permutation(pieces.reshape(-1, pieces.shape[2]))[: 3 * CLIPS].reshape(3, CLIPS, -1)


def planted(clips, random):
    """Levels within 0.1 dB, as in a published set; anomalies 0.2 dB under them; a shifted and noisy copy."""
    clips[1, 0] = np.roll(clips[0, 0], 160) + 0.1 * clips[0, 0].std() * random.standard_normal(clips.shape[2])
    decibels = random.normal(0, 0.1, (3, CLIPS, 1)) - [[[0]], [[0]], [[0.2]]]
    return clips * 0.02 * 10 ** (decibels / 20) / np.sqrt(np.mean(clips**2, axis=2, keepdims=True))


def accusations(clips, random):
    with tempfile.TemporaryDirectory() as folder:
        for own, kind in zip(clips, ("train_normal", "test_normal", "test_anomaly"), strict=True):
            (split := Path(folder, "drone", kind.partition("_")[0])).mkdir(parents=True, exist_ok=True)
            for number, clip in enumerate(own):
                name = f"section_00_source_{kind}_{number:04}_load_{random.integers(12)}.wav"
                soundfile.write(split / name, clip, RATE)
        findings = toyadmos2_builder.validate(folder, workers=1).findings
    return tuple(sorted({it.code for it in findings if it.severity == "error" or CODES[it.code].is_shortcut}))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drone", nargs="?", type=Path, default=DRONE)
    parser.add_argument("--draws", type=int, default=100)
    arguments = parser.parse_args()
    pieces, random = pieces_of(arguments.drone), np.random.default_rng(0)
    cases = {
        "Labels at random, clip by clip": lambda: drawn(pieces, random, by_flight=False),
        "With a near-copy and a 0.2 dB gap": lambda: planted(drawn(pieces, random, by_flight=False), random),
        "Labels at random, flight by flight": lambda: drawn(pieces, random, by_flight=True),
    }
    for title, draw in cases.items():
        tally = Counter(accusations(draw(), random) for _ in range(arguments.draws))
        print(
            f"{title}: " + "; ".join(f"{' and '.join(codes) or 'nothing'} in {n}" for codes, n in tally.most_common())
        )


if __name__ == "__main__":
    main()
