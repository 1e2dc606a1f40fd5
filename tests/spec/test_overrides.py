"""`--set KEY=null` for a key that the spec does not set."""

import pytest

from tests.builders import small_spec
from toyadmos2_builder import load_spec
from toyadmos2_builder.base.errors import SpecError


@pytest.mark.parametrize("baseline", [{"baseline": {"detector": "knn"}}, {}])
@pytest.mark.parametrize(
    "key", ["baseline.epochs", "baseline.detector.x", "audio.clip_seconds", "mix.level", "accept.x", "publish", "seed"]
)
def test_removing_what_is_not_there_changes_nothing(caplog, baseline, key):
    written = {name: value for name, value in small_spec().items() if name != "baseline"} | baseline
    assert load_spec(written, overrides=[f"{key}=null"]).data == load_spec(written).data
    assert caplog.messages == [f"--set {key}=null: the spec does not set {key}, so there is nothing to remove."]


def test_removing_what_is_there_is_silent(caplog):
    assert load_spec(small_spec(), overrides=["baseline.epochs=null"]).baseline == {"detector": "ae"}
    assert caplog.messages == []


@pytest.mark.parametrize(("key", "meant"), [("publish.sorces", "sources"), ("mix.levl", "level"), ("mixx.x", "mix")])
def test_removing_a_misspelt_key_is_an_error(key, meant):
    with pytest.raises(SpecError, match=f"Did you mean '{meant}'"):
        load_spec(small_spec(), overrides=[f"{key}=null"])
