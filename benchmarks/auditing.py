"""How often the audit warns about a sound design, and how often it finds a microphone confound, over real builds."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

import toyadmos2_builder

SEEDS = 100
RATE = 16_000
TAKES = {"normal/none": 30, "anomaly/low": 20, "anomaly/high": 20}
SPEC = {
    "spec_version": 1,
    "name": "sound",
    "corpus": {
        "patterns": [
            {"path": "normal/none/{speed}_{unit}_*.wav", "machine": "Pump", "label": "normal"},
            {"path": "anomaly/{damage}/{speed}_{unit}_*.wav", "machine": "Pump", "label": "anomaly"},
            {"path": "noise/{noise}_*.wav", "label": "noise"},
        ]
    },
    "mix": {"snr_db": ["clean", 0]},
    "machines": {
        "Pump": {
            "source": {
                "select": {"speed": 1},
                "noise": ["rain", "wind"],
                "train": 10,
                "test": {"normal": 18, "anomaly": 18, "damage": ["low", "high"]},
            },
            "target": {"extends": "source", "select": {"speed": 2}, "train": 2},
        }
    },
}
#: The official mixer's fault, in the target alone: normals are on three microphones, and anomalies on the first.
#: The planner would mend it, were the channel among the columns that it balances.
CONFOUND = ("machines.Pump.target.test.anomaly={count: 18, select: {channel: 1}}", "machines.Pump.target.balance=unit")


def write_corpus(root, seed):
    """Takes on three microphones of different gain. A take's level varies by 2 dB, whatever its label."""
    random = np.random.default_rng(seed)
    names = [f"{kind}/{speed}_{n % 2}_{n}" for kind, takes in TAKES.items() for speed in (1, 2) for n in range(takes)]
    for name in [*names, *(f"noise/{kind}_{n}" for kind in ("rain", "wind") for n in range(6))]:
        gains = 0.02 * 10 ** (random.normal(0, 2) / 20) * np.array([1, 0.7, 2])
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / f"{name}.wav", gains * random.standard_normal((RATE // 20, 3)), RATE)


def warnings(corpus, out, *overrides):
    built = toyadmos2_builder.build(SPEC, corpus, out, overrides=overrides, score=False, report=False, workers=1)
    return {warning.code for warning in built.validation.warnings}


def main():
    warned = found = 0
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            corpus, out = Path(folder, "corpus"), Path(folder, "out")
            write_corpus(corpus, seed)
            warned += bool(warnings(corpus, out, f"seed={seed}"))
            found += "channel" in warnings(corpus, out, f"seed={seed}", *CONFOUND)
    print(f"Of {SEEDS} sound builds, each from a new corpus and seed, {warned} got a warning.")
    print(f"Of {SEEDS} builds with a microphone confound, it was found in {found}.")


if __name__ == "__main__":
    main()
