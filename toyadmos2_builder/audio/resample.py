"""Change the sample rate."""

import numpy as np


def frames_in(seconds: float, rate: int) -> int:
    """The one place where a length in seconds becomes samples."""
    return max(1, round(seconds * rate))


def resampled_frames(frames: int, rate: int, new_rate: int) -> int:
    """The length after resampling, to the nearest sample."""
    return (2 * frames * new_rate + rate) // (2 * rate)


def resample(samples: np.ndarray, rate: int, new_rate: int, resampler: str = "soxr") -> np.ndarray:
    """Resample (frames,) or (frames, channels) to `resampled_frames` float64 samples, with `soxr` or `resampy`."""
    samples = np.asarray(samples, np.float64)
    if rate == new_rate:
        return samples
    if resampler == "soxr":
        import soxr

        # Lower qualities work in single precision, where the samples change with the processor's vector unit.
        return soxr.resample(samples, rate, new_rate, quality="VHQ")
    import resampy

    # resampy rounds the length down. It takes the signal to be zero past its end, so these zeros change no sample.
    longer = np.concatenate([samples, np.zeros((rate // new_rate + 1, *samples.shape[1:]))])
    return resampy.resample(longer, rate, new_rate, axis=0)[: resampled_frames(len(samples), rate, new_rate)]
