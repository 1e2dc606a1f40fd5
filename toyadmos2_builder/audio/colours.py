"""Generated noise: white, pink and brown."""

import numpy as np

#: How many times 3 dB the power falls with each octave.
COLOURS = {"white": 0, "pink": 1, "brown": 2}
#: Without a lower end, most of brown noise would be too low to hear, and its SNR would mean nothing.
_LOWEST_HZ = 20


def coloured_noise(colour: str, seed: int, frames: int, rate: int) -> np.ndarray:
    """(frames, 1) Gaussian samples with an RMS of about 1."""
    from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
    from scipy.special import ndtri

    # NumPy keeps the bits of PCG64 the same in every release, but not the numbers that it makes of them.
    size = next_fast_len(max(frames, rate // _LOWEST_HZ), real=True)
    samples = ndtri(((np.random.PCG64(seed).random_raw(size) >> np.uint64(12)) + 0.5) / 2**52)
    if slope := COLOURS[colour]:
        hertz = rfftfreq(size, 1 / rate)
        weights = np.where(hertz >= _LOWEST_HZ, 1 / np.sqrt(np.maximum(hertz, 1) ** slope), 0)
        samples = irfft(rfft(samples) * (weights / np.sqrt(np.mean(weights**2))), size)
    return samples[:frames, None]
