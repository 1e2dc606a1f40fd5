import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder.base.files import UNSAFE_PATH, atomic_write, is_safe_path, link_or_copy, safe_name, survey, walk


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


@pytest.mark.parametrize("inside", [True, False])
def test_folders_that_all_link_to_each_other_are_each_read_once(tmp_path, inside):
    folders = [tmp_path / "all" / str(number) for number in range(12)]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / f"{folder.name}.wav").touch()
        for other in folders:
            (folder / f"to{other.name}").symlink_to(other)
    expected = [f"{n}/{n}.wav" for n in range(12)] if inside else ["0.wav", *(f"to{n}/{n}.wav" for n in range(1, 12))]
    assert sorted(survey(tmp_path / "all" if inside else folders[0])) == sorted(expected)


def test_links_that_double_at_each_step(tmp_path):
    for step in range(40):
        (tmp_path / str(step)).mkdir()
        for name in "ab":
            (tmp_path / str(step) / name).symlink_to(tmp_path / str(step + 1))
    (tmp_path / "40").mkdir()
    (tmp_path / "40/x.wav").touch()
    assert list(walk(tmp_path)) == ["40/x.wav"]


def test_a_folder_is_walked_by_its_own_name_and_surveyed_by_its_links_too(tmp_path):
    (tmp_path / "root/run3").mkdir(parents=True)
    for name in ("root/run3/a.wav", "beside.wav"):
        (tmp_path / name).touch()
    for link, target in (("latest", "run3"), ("up", ".."), ("self", "self")):
        (tmp_path / "root" / link).symlink_to(target)
    assert list(walk(tmp_path / "root")) == ["run3/a.wav", "self"]
    assert survey(tmp_path / "root")["latest/a.wav"] == "run3/a.wav"


def test_a_second_name_of_a_relative_link_leads_to_its_file(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "a").write_text("sound")
    (tmp_path / "link").symlink_to("a")
    link_or_copy(tmp_path / "link", tmp_path / "deeper/b")
    assert (tmp_path / "deeper/b").read_text() == "sound"
