import inspect
import os

import numpy as np
import pytest

from tests.builders import hum
from tests.detectors.clips import heard
from toyadmos2_builder import BuilderError
from toyadmos2_builder.audio import features
from toyadmos2_builder.detectors import registry
from toyadmos2_builder.detectors.cache import LIMIT_VARIABLE, ArrayStore, clip_log_mel, content_key


@pytest.fixture
def computed(tmp_path, monkeypatch):
    calls, log_mel = [], features.log_mel
    monkeypatch.setenv("TOYADMOS2_CACHE", str(tmp_path))
    monkeypatch.setattr(features, "log_mel", lambda *arguments: calls.append(1) or log_mel(*arguments))
    return calls


def test_features_are_keyed_on_the_samples(computed):
    samples = hum("a")
    first = clip_log_mel(heard(samples))
    np.testing.assert_array_equal(clip_log_mel(heard(samples)), first)
    assert len(computed) == 1
    samples[4000] += 0.1
    assert not np.array_equal(clip_log_mel(heard(samples)), first)


@pytest.mark.parametrize("damage", [lambda b: b[:900], lambda b: b"", lambda b: b[:900] + b"oops" + b[904:]])
def test_a_damaged_entry_is_computed_again(computed, tmp_path, damage):
    first = clip_log_mel(heard(hum("a")))
    (entry,) = tmp_path.rglob("*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    np.testing.assert_array_equal(clip_log_mel(heard(hum("a"))), first)
    assert len(computed) == 2


def test_the_cache_can_be_turned_off_or_be_unwritable(computed, tmp_path, monkeypatch):
    (tmp_path / "features").write_text("in the way")
    assert clip_log_mel(heard(hum("a"))).shape == (16, 128)
    (tmp_path / "features").unlink()
    monkeypatch.setenv(LIMIT_VARIABLE, "0")
    clip_log_mel(heard(hum("a")))
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv(LIMIT_VARIABLE, "2GB")
    with pytest.raises(BuilderError, match="whole number of megabytes"):
        clip_log_mel(heard(hum("a")))


def test_the_entries_used_longest_ago_go_first_and_other_files_stay(tmp_path):
    store, keys = ArrayStore(tmp_path, 35_000), [content_key(n) for n in range(4)]
    (tmp_path / "mine.npz").write_bytes(bytes(50_000))
    for age, key in enumerate(keys[:3]):
        store.put(key, {"a": np.zeros(10_000, np.uint8)})
        os.utime(tmp_path / f"{key}.npz", (age, age))
    store.get(keys[0])
    store.put(keys[3], {"a": np.zeros(10_000, np.uint8)})
    assert [key in store for key in keys] == [True, False, True, True]
    assert (tmp_path / "mine.npz").exists()


def test_a_detectors_key_covers_its_own_file_wherever_that_lies(monkeypatch):
    hashed = []
    monkeypatch.setattr(registry, "path_fingerprint", hashed.append)
    registry._package_code.__wrapped__(neural=False)
    for name in (name for name, (_, needs) in registry.BUILT_IN.items() if not needs):
        assert inspect.getfile(registry.choose(name).cls) in hashed
