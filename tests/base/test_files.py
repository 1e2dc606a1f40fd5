import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder.base.files import UNSAFE_PATH, atomic_write, is_safe_path, safe_name, walk


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "a") as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("path", ["", "/a", "../a", "a/../../b", "a/..", "a//b", "./a", "C:/a", "a\\b", "a\n", "a/"])
def test_python_and_arrow_refuse_the_same_paths(path):
    assert not is_safe_path(path)
    assert pc.match_substring_regex(pa.array([path]), UNSAFE_PATH)[0].as_py()


@given(st.text(), st.text())
def test_safe_names_are_one_part_and_stay_distinct(one, other):
    assert is_safe_path(safe_name(one))
    assert "/" not in safe_name(one)
    assert (safe_name(one) == safe_name(other)) == (one == other)


def test_walk_follows_links_but_not_in_circles_and_skips_litter(tmp_path):
    for name in ("root/a/1.wav", "root/.DS_Store", "root/__MACOSX/._1.wav", "other/2.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "root/linked").symlink_to(tmp_path / "other")
    (tmp_path / "root/a/up").symlink_to(tmp_path / "root")
    assert sorted(walk(tmp_path / "root")) == ["a/1.wav", "linked/2.wav"]
