"""A pretrained encoder of your own. Run it with:

toyadmos2 score BENCHMARK --detector knn --option embedding=examples/custom_embedding.py:middle_layer

This one takes a middle layer of Whisper, where the model's name alone would give the last. Whisper was trained on
speech, and stands here because it is small. BEATs, EAT and Dasheng need the same three steps: load once, resample, run.
"""

import math
from functools import cache

import soxr
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

MODEL = "openai/whisper-tiny"
MODEL_RATE = 16_000
FRAMES_PER_SECOND = 50
LAYER = 2


@cache
def load():
    """Each process loads the model once, and only if a clip is not in the cache."""
    encoder = WhisperModel.from_pretrained(MODEL).encoder.eval()
    encoder.layers = encoder.layers[:LAYER]
    return WhisperFeatureExtractor.from_pretrained(MODEL), encoder


@torch.inference_mode()
def middle_layer(samples, sample_rate):
    """Take a clip's mono float32 samples, and give an array of shape (frames, width)."""
    extractor, encoder = load()
    samples = soxr.resample(samples, sample_rate, MODEL_RATE)
    frames = []
    for start in range(0, len(samples), extractor.n_samples):
        window = samples[start : start + extractor.n_samples]
        spectrogram = extractor(window, sampling_rate=MODEL_RATE, return_tensors="pt").input_features
        # Whisper pads a window to 30 s, and the padding's frames say nothing of the clip.
        heard = math.ceil(len(window) * FRAMES_PER_SECOND / MODEL_RATE)
        frames.append(encoder(spectrogram).last_hidden_state[0, :heard])
    return torch.cat(frames)
