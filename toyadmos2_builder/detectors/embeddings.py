"""Embeddings over time from a pretrained network: a Hugging Face audio encoder."""

import math
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.cache import cached_features, content_key, path_fingerprint

TABLE_EXTENSIONS = (".parquet", ".csv", ".tsv", ".xlsx")
#: An encoder hears a clip in equal windows of at most this long, unless it has a fixed input length of its own.
_WINDOW_SECONDS = 10
#: Convolutional front ends fail on less than their kernel, so a shorter clip is filled out with silence.
_SHORTEST_SECONDS = 0.1


class Frames(NamedTuple):
    """float32 `vectors` of shape (frames, width), and the `times` of their centres, in seconds into the clip."""

    vectors: np.ndarray
    times: np.ndarray


_Embedder = Callable[[np.ndarray, int], Frames]


def is_table(name: str) -> bool:
    """Whether a name for embeddings is a file for `embedding_table.read_embeddings`, and not a network."""
    return name.lower().endswith(TABLE_EXTENSIONS)


def check_installed(name: str) -> None:
    """Raise `MissingExtraError` unless the libraries for that network are installed. Loads none of them."""
    if name.lower() == "l3":
        raise DetectorError(
            "OpenL3 cannot be installed beside this package. Run it elsewhere, and give its embeddings."
        )
    require_extra("embeddings", f"The embedding {name!r}", "torch", "transformers")


def embed(name: str, samples: np.ndarray, rate: int) -> Frames:
    """Embed mono samples with a Hugging Face model's name or folder. Results are cached by content.

    Raises:
        MissingExtraError: as `check_installed`.
        DetectorError: the model cannot be loaded, or does not take audio.
    """
    method, embedder = _load(name, path_fingerprint(name))
    return Frames(**cached_features(method, samples, rate, lambda: embedder(samples, rate)._asdict()))


@lru_cache(maxsize=1)
def _load(name: str, fingerprint: str | None) -> tuple[str, _Embedder]:
    check_installed(name)
    release, embedder = _load_encoder(name)
    return content_key(Path(__file__).read_text(encoding="utf-8"), name, fingerprint, release), embedder


def _load_encoder(name: str) -> tuple[str, _Embedder]:
    from transformers import AutoFeatureExtractor, AutoModel

    try:
        extractor = AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        model_rate = extractor.sampling_rate
        model = AutoModel.from_pretrained(name, trust_remote_code=False).float().eval()
    except (OSError, ValueError, AttributeError, ImportError) as error:
        raise DetectorError(
            f"The embedding {name!r} cannot be loaded as a Hugging Face audio model ({str(error).strip()[:300]}). "
            f"Give a model's name or folder, or a table ({', '.join(TABLE_EXTENSIONS)})."
        ) from None
    encoder = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "audio_model", model)

    def embedder(samples: np.ndarray, rate: int) -> Frames:
        samples = resample(samples, rate, model_rate).astype(np.float32)
        longest = getattr(extractor, "n_samples", _WINDOW_SECONDS * model_rate)
        vectors, times, start = [], [], 0
        for window in np.array_split(samples, math.ceil(len(samples) / longest)):
            vectors.append(_encode(extractor, encoder, window))
            times.append((start + (np.arange(len(vectors[-1])) + 0.5) * len(window) / len(vectors[-1])) / model_rate)
            start += len(window)
        return Frames(np.concatenate(vectors), np.concatenate(times))

    return f"{version('transformers')} {getattr(model.config, '_commit_hash', None)}", embedder


def _encode(extractor: Any, encoder: Any, window: np.ndarray) -> np.ndarray:
    """One window's vectors in order of time. An encoder whose tokens may not be moments gives one for the window."""
    import torch

    filled = np.pad(window, (0, max(0, int(_SHORTEST_SECONDS * extractor.sampling_rate) - len(window))))
    inputs = extractor(filled, sampling_rate=extractor.sampling_rate, return_tensors="pt")
    with torch.inference_mode():
        output = encoder(**inputs)
    tokens = output.last_hidden_state[0].numpy()
    if hasattr(extractor, "n_samples"):
        # Whisper pads its input to a fixed length, and the padding's frames say nothing of the clip.
        return tokens[: math.ceil(len(tokens) * len(window) / extractor.n_samples)]
    if inputs[extractor.model_input_names[0]].shape == (1, len(filled)):
        return tokens
    pooled = getattr(output, "pooler_output", None)
    return tokens.mean(axis=0, keepdims=True) if pooled is None else pooled.numpy()
