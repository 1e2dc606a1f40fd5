"""A user's own encoder, as `file.py:function`."""

import inspect
from pathlib import Path

import numpy as np

from toyadmos2_builder.base.errors import suggest
from toyadmos2_builder.detectors import frames, user_file
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.cache import cached_features, content_key, path_fingerprint
from toyadmos2_builder.detectors.frames import Frames, as_frames


class UserEncoder:
    """The function as its file was when this was made, so that all clips of one model go through the same code.

    Raises:
        DetectorError: the file is missing or fails, or has no such function.
    """

    def __init__(self, file: Path, name: str) -> None:
        self._file, self._place = file, f"{file}:{name}"
        fingerprint = user_file.code_fingerprint(file)
        module = user_file.run(file, fingerprint)
        if not callable(function := getattr(module, name, None)) or inspect.isclass(function):
            own = [key for key, it in vars(module).items() if getattr(it, "__module__", None) == module.__name__]
            raise DetectorError(f"{file} has no function {name!r}. {suggest(name, set(own) - {name})}")
        self._function = function
        # After the run, which may have changed where imports are found, or have fetched a checkpoint.
        self.version = user_file.code_version(file, fingerprint)
        self._method = content_key(path_fingerprint(frames.__file__), name, self.version)
        self._width: int | None = None

    def embed(self, samples: np.ndarray, rate: int) -> Frames:
        """Raises `DetectorError` if the function fails, or gives something other than an embedding."""
        found = Frames(**cached_features(self._method, samples, rate, lambda: self._call(samples, rate)._asdict()))
        width = found.vectors.shape[1]
        self._width = self._width or width
        if width != self._width:
            raise DetectorError(
                f"{self._place} gave frames of {self._width:,} values for one clip, and of {width:,} for another. "
                "Return an array of shape (frames, width), with time first."
            )
        return found

    def _call(self, samples: np.ndarray, rate: int) -> Frames:
        try:
            given = self._function(np.array(samples, np.float32), rate)
        except (Exception, SystemExit) as error:
            raise DetectorError(
                f"{self._place}(samples, sample_rate) failed: {user_file.described(error, self._file.parent)}"
            ) from error
        vectors, times = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
        try:
            return as_frames(vectors, times, len(samples) / rate)
        except ValueError as error:
            raise DetectorError(
                f"{self._place} gave {error}; expected finite numbers of shape (frames, width) or (width,), or a "
                "pair of those and the frames' times. Check what it returns."
            ) from None


_loaded: dict[tuple[Path, str], UserEncoder] = {}


def user_encoder(file: Path, name: str, *, refresh: bool) -> UserEncoder:
    """The encoder that this process has loaded. With `refresh`, it is loaded again if what it uses has changed."""
    known = _loaded.get((file, name))
    if known is None or (refresh and known.version != user_file.code_version(file, user_file.code_fingerprint(file))):
        _loaded[file, name] = UserEncoder(file, name)
    return _loaded[file, name]
