"""What a name for embeddings stands for, and embeddings from a Hugging Face audio encoder or a user's function."""

import math
import os
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.cache import cached_features, content_key, path_fingerprint
from toyadmos2_builder.detectors.embedding_function import user_encoder
from toyadmos2_builder.detectors.frames import Frames, centres
from toyadmos2_builder.detectors.user_file import named_code

TABLE_EXTENSIONS = (".parquet", ".csv", ".tsv", ".xlsx")
#: An encoder hears a clip in equal windows of at most this long, unless it has a fixed input length of its own.
_WINDOW_SECONDS = 10
#: Convolutional front ends fail on less than their kernel, so a shorter clip is filled out with silence.
_SHORTEST_SECONDS = 0.1

_Embedder = Callable[[np.ndarray, int], Frames]


def is_table(name: str) -> bool:
    """Whether a name for embeddings is a file or folder for `embedding_table.read_embeddings`, and not a network."""
    if os.path.isdir(name):
        return not os.path.isfile(os.path.join(name, "config.json"))
    return name.lower().endswith((*TABLE_EXTENSIONS, ".npz"))


def check_installed(name: str) -> None:
    """Make ready to `embed` with a network. A user's file is run, unless it has been and nothing that it uses changed.

    Raises:
        MissingExtraError: the libraries for a Hugging Face model are not installed.
        DetectorError: the user's file cannot be loaded, or lacks the function.
    """
    if code := named_code(name):
        user_encoder(*code, refresh=True)
    elif name.lower().endswith(".py"):
        raise DetectorError(f"The embedding {name!r} names no function. Give it as {name}:function.")
    elif name.lower() in ("l3", "openl3") and not os.path.isdir(name):
        raise DetectorError(
            f"There is no folder {name!r}, and OpenL3 cannot be installed beside this package. Run its command in an "
            "environment of its own, and give the folder of .npz files that it writes. docs/embeddings.md shows how."
        )
    else:
        require_extra("embeddings", f"The embedding {name!r}", "torch", "transformers")


def embed(name: str, samples: np.ndarray, rate: int) -> Frames:
    """Embed mono samples with `file.py:function`, or a Hugging Face model's name or folder. Results are cached.

    Raises:
        MissingExtraError: as `check_installed`.
        DetectorError: the network cannot be loaded, fails, or does not take audio.
    """
    if code := named_code(name):
        return user_encoder(*code, refresh=False).embed(samples, rate)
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
            f"Give a model's name or folder, a table ({', '.join(TABLE_EXTENSIONS)}) or a folder of .npz files. "
            "A model that brings its own code runs as file.py:function."
        ) from None
    encoder = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "audio_model", model)

    def embedder(samples: np.ndarray, rate: int) -> Frames:
        samples = resample(samples, rate, model_rate).astype(np.float32)
        longest = getattr(extractor, "n_samples", _WINDOW_SECONDS * model_rate)
        vectors, times, start = [], [], 0
        for window in np.array_split(samples, math.ceil(len(samples) / longest)):
            vectors.append(_encode(extractor, encoder, window))
            times.append((start + centres(len(vectors[-1]), len(window))) / model_rate)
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
