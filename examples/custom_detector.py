"""A detector of your own. Run it with:

toyadmos2 score BENCHMARK --detector examples/custom_detector.py:SpectralDistance --option fft_size=256
"""

import numpy as np
from scipy.signal import welch

from toyadmos2_builder import Detector


class SpectralDistance(Detector):
    """How far a clip's mean spectrum lies from those of the training clips, in their deviations."""

    def __init__(self, seed=0, fft_size=512):
        super().__init__(seed)
        self.fft_size = fft_size

    def fit(self, clips):
        spectra = np.array([self.spectrum(clip) for clip in clips])
        self.mean, self.deviation = spectra.mean(axis=0), spectra.std(axis=0) + 0.1

    def score(self, clip):
        return np.mean(((self.spectrum(clip) - self.mean) / self.deviation) ** 2)

    def spectrum(self, clip):
        return 10 * np.log10(welch(clip.samples, nperseg=self.fft_size)[1] + 1e-16)
