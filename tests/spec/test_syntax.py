"""Specs as they are pasted from web pages, and typed as JSON with comments."""

import json

import pytest

from tests.builders import small_spec
from toyadmos2_builder import load_spec
from toyadmos2_builder.base.errors import SpecError

SPEC = """\
spec_version: 1
name: pumps
description: Two pumps
machines:
  Pump:
    source:
      select: {speed: 1, unit: 2}
      train: 4
      test:
        normal: 2
        anomaly: 2
"""


@pytest.fixture
def load(tmp_path):
    def written(text):
        (tmp_path / "spec.yaml").write_text(text, encoding="utf-8")
        return load_spec(tmp_path / "spec.yaml")

    return written


@pytest.mark.parametrize("space", ["\xa0", "\u3000"])
@pytest.mark.parametrize("place", ["version:_1", "name:_pumps", "speed:_1", "      __anomaly", "______train"])
def test_a_space_that_is_none_is_named(load, place, space):
    with pytest.raises(SpecError, match=r"line \d+: .*no-break or wide space"):
        load(SPEC.replace(place.replace("_", " "), place.replace("_", space)))


def test_such_a_space_is_kept_in_text_and_harmless_in_braces(load):
    spec = load(SPEC.replace("Two pumps", "Two:\xa0pumps").replace(", unit", ",\xa0unit"))
    assert (spec.data["description"], spec.domains) == ("Two:\xa0pumps", load(SPEC).domains)


@pytest.mark.parametrize("comment", ["\n // a note", " // a note", "\n /* a note */"])
def test_a_javascript_comment_is_named(load, comment):
    with pytest.raises(SpecError, match="A comment starts with #"):
        load(json.dumps(small_spec(), indent=1).replace('"small",', f'"small",{comment}'))
