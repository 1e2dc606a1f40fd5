import pytest

from tests.dcase.handmade import write_rows
from tests.evaluation.four_clips import BLIND


@pytest.fixture
def truth(tmp_path):
    for kind, flags in (("data", "0101"), ("domain", "0011")):
        rows = [(name, flag) for (name, _), flag in zip(BLIND, flags, strict=True)]
        write_rows(tmp_path / "truth" / f"ground_truth_{kind}" / "ground_truth_fan_section_00_test.csv", rows)
    return tmp_path / "truth"
