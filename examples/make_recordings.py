"""Write a folder of simulated machine recordings, for the tutorials.

    python examples/make_recordings.py FOLDER MACHINE...

A machine is `pump` or `fan`. Each hums at two speeds, and hisses when it is faulty. Every file is drawn by
itself, like a recording from a session of its own. The faulty machines are recorded with twice the gain. That mistake
is planted, so that the first tutorial has a shortcut to find. Scores on these sounds say nothing of real machines.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000
TIME = np.arange(2 * RATE) / RATE
BLADES = {"pump": 7, "fan": 5}
FILES = {"healthy": 60, "faulty": 24}


def run(machine: str, rpm: int, faulty: bool, random: np.random.Generator) -> np.ndarray:
    """Two seconds of a machine: a rush of air, and eight harmonics of the rate at which its blades pass."""
    pitch = BLADES[machine] * rpm / 60 * random.uniform(0.99, 1.01)
    sound = random.normal(size=TIME.size)
    for harmonic in range(1, 9):
        sound += random.uniform(0.6, 1) * np.sin(2 * np.pi * (harmonic * pitch * TIME + random.uniform()))
    if faulty:
        band = np.abs(np.fft.rfftfreq(TIME.size, 1 / RATE) - 3000) < 300
        sound += random.uniform(0.6, 1.8) * np.fft.irfft(band * np.fft.rfft(random.normal(size=TIME.size)))
    return sound * random.uniform(0.01, 0.015) * (2 if faulty else 1)


def save(path: Path, sound: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("machines", nargs="+", choices=BLADES)
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already. Name a new folder, so that no recording is overwritten.")

    random = np.random.default_rng(0)
    for number in range(60):
        save(arguments.folder / f"background/{number:02}.wav", random.normal(0, 0.02, TIME.size))
    for machine in arguments.machines:
        for state, count in FILES.items():
            for rpm in (1200, 1500):
                for number in range(count):
                    path = arguments.folder / f"{machine}/{state}/{rpm}rpm/{number:02}.wav"
                    save(path, run(machine, rpm, state == "faulty", random))
    # This file makes every benchmark from the folder say that its audio is simulated.
    (arguments.folder / "SIMULATED.txt").write_text("These recordings are simulated.\n")
    print(f"Wrote {len(list(arguments.folder.rglob('*.wav')))} simulated recordings to {arguments.folder}.")


if __name__ == "__main__":
    main()
