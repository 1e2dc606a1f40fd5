"""Spectra and log-mel frames, as the DCASE 2020 baseline takes them. Time is the first axis."""

from functools import lru_cache

import numpy as np

FFT_SIZE = 1024
HOP = 512
MELS = 128
#: Added to the power before the logarithm, so that digital silence is -156.5 dB.
POWER_FLOOR = float(np.finfo(np.float64).eps)

# Slaney's mel scale is linear up to 1 kHz, which is 15 mels, and then gains 27 mels for each factor of 6.4.
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27
_BLOCK_FRAMES = 256


def frame_count(samples: int, hop: int = HOP) -> int:
    """How many centred frames a clip of that length has. Frame i is centred on sample i * hop."""
    return 1 + samples // hop


def power_stft(samples: np.ndarray, *, fft_size: int = FFT_SIZE, hop: int = HOP) -> np.ndarray:
    """float32 power of shape (frames, fft_size // 2 + 1): periodic Hann, centred frames, reflected edges."""
    from scipy.fft import rfft

    padded = np.pad(np.asarray(samples, np.float32), (fft_size // 2, fft_size - fft_size // 2), mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, fft_size)[::hop]
    window = np.hanning(fft_size + 1)[:-1].astype(np.float32)
    power = np.empty((len(frames), fft_size // 2 + 1), np.float32)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        spectrum = rfft(frames[start : start + _BLOCK_FRAMES] * window, overwrite_x=True)
        power[start : start + _BLOCK_FRAMES] = spectrum.real**2 + spectrum.imag**2
    return power


@lru_cache(maxsize=8)
def mel_filters(rate: int, fft_size: int = FFT_SIZE, mels: int = MELS) -> np.ndarray:
    """Read-only float32 triangles of shape (bins, mels), from 0 Hz to Nyquist on Slaney's scale, each of unit area."""
    nyquist = rate / 2
    top = _KNEE_MELS + np.log(nyquist / _KNEE_HZ) / _LOG_STEP if nyquist > _KNEE_HZ else nyquist * _KNEE_MELS / _KNEE_HZ
    steps = np.linspace(0, top, mels + 2)
    edges = _KNEE_HZ * np.where(steps < _KNEE_MELS, steps / _KNEE_MELS, np.exp((steps - _KNEE_MELS) * _LOG_STEP))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(fft_size, 1 / rate)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(min=0)
    filters = (triangles * 2 / (high - low)).astype(np.float32)
    filters.flags.writeable = False
    return filters


def decibels(power: np.ndarray) -> np.ndarray:
    """10 log10 of power, with no reference level and no clipping but `POWER_FLOOR`."""
    return 10 * np.log10(power + np.float32(POWER_FLOOR))


def log_mel(
    samples: np.ndarray, rate: int, *, mels: int = MELS, fft_size: int = FFT_SIZE, hop: int = HOP
) -> np.ndarray:
    """float32 mel power in dB, of shape (frames, mels), from mono samples at full scale 1.0."""
    return decibels(power_stft(samples, fft_size=fft_size, hop=hop) @ mel_filters(rate, fft_size, mels))


def stacked(frames: np.ndarray, count: int) -> np.ndarray:
    """A read-only view whose row i is frames i to i + count - 1, end to end. It has no rows if frames are too few."""
    frames = np.ascontiguousarray(frames)
    shape = (max(0, len(frames) - count + 1), count * frames.shape[1])
    strides = (frames.shape[1] * frames.itemsize, frames.itemsize)
    return np.lib.stride_tricks.as_strided(frames, shape, strides, writeable=False)
