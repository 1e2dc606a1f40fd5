"""Files as real programs write them, and FFmpeg's reading of them."""

import numpy as np

from tests.programs import run
from toyadmos2_builder.audio.decode import decode, probe
from toyadmos2_builder.audio.source import Source

RATE = 16000


def fading_noise(channels=1, frames=3 * RATE + 8, bits=16):
    """Loud and then quiet, so that a variable bit rate starts high. Each sample fits in `bits` bits."""
    noise = np.random.default_rng(channels).uniform(-0.5, 0.5, (frames, channels))
    noise[frames // 5 :] *= 0.02 if bits < 16 else 0.002
    return (np.round(noise * 2 ** (bits - 1)) / 2 ** (bits - 1)).astype("<f4")


def written(path, tool, options, samples, *, piped, rate=RATE):
    """Have a tool write samples whose length it is not told, to a file or through a pipe."""
    channels, given = samples.shape[1], samples.tobytes()
    if tool == "ffmpeg":
        reading = f"-v error -f f32le -ar {rate} -ac {channels} -i - {options}"
    elif tool == "sox":
        reading = f"-D -t f32 -r {rate} -c {channels} - {options}"
    else:
        reading = f"--quiet -r -s {rate / 1000} -m {'mj'[channels - 1]} {options} -"
        given = (samples * 32768).astype("<i2").tobytes()
    output = run(tool, *reading.split(), "-" if piped else path, given=given)
    if piped:
        path.write_bytes(output)
    return path


def by_ffmpeg(path, channels):
    output = run("ffmpeg", "-v", "error", "-i", path, "-f", "f32le", "-")
    return np.frombuffer(output, "<f4").reshape(-1, channels)


def samples_of(path):
    """A file's samples, whose shape `probe` must have foretold."""
    header, samples = probe(Source(str(path))), decode(Source(str(path))).samples
    assert (header.frames, header.channels) == samples.shape
    return samples
