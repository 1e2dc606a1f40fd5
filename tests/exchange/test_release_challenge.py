import re
import shutil
import zipfile

import pytest

from tests.exchange.challenges import challenge_spec, members
from tests.exchange.publishing import FAKE, SEED, build_into, laid_open, setting
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, download, export, load, publish
from toyadmos2_builder.exchange.release.shards import write_zip
from toyadmos2_builder.exchange.release.unpack import unpack_stage

ZIPS = ["dev_Pump.zip", "eval_data_Fan_test.zip", "eval_data_Fan_train.zip"]
BESIDE = ["CITATION.cff", "README.md", "SHA256SUMS", "croissant.json", "toyadmos2-release.json"]


def released(bench, **options):
    return publish(bench, dry_run=True, **{"layout": "dcase2025"} | options).release


def zips_of(release):
    return [name for name in release.files if name.endswith(".zip")]


@pytest.fixture(scope="module")
def release(challenge_original, tmp_path_factory):
    return released(shutil.copytree(challenge_original, tmp_path_factory.mktemp("staged") / "bench"))


def test_nothing_in_the_stages_tells_a_blind_label(release, challenge_original):
    assert (release.files, release.withheld) == (tuple(sorted(ZIPS + BESIDE)), ("ground-truth",))
    benchmark = load(challenge_original)
    secret = benchmark.clips.query("machine == 'Fan'")
    words = {str(SEED), benchmark.content_id[3:15], *secret["take"], *secret["path"], *secret["recording"].str[0]}
    everything = b"".join(map(laid_open, contents(release.folder).values()))
    assert [word for word in words if word.encode() in everything] == []
    for name in ZIPS[1:]:
        assert not re.search(b"anomaly|speed", (release.folder / name).read_bytes())
    listed = zipfile.ZipFile(release.folder / ZIPS[1]).infolist()
    assert [it.filename for it in sorted(listed, key=lambda it: it.header_offset)] == sorted(
        it.filename for it in listed
    )
    assert len({(it.date_time, it.file_size, it.compress_size, it.extra, it.comment) for it in listed}) == 1
    assert "| eval\\_data\\_Fan\\_test.zip | 0 | 0 | 0 | 36 | 0.25 |" in (release.folder / "README.md").read_text()


def test_mlcroissant_loads_the_stages(release, tmp_path, monkeypatch):
    monkeypatch.setenv("CROISSANT_CACHE", str(tmp_path))
    import mlcroissant

    sounds = mlcroissant.Dataset(release.folder / "croissant.json").records("audio")
    wavs = {name: content for name, content in members(release.folder).items() if name.endswith(".wav")}
    assert {sound["audio/path"].decode(): sound["audio/content"] for sound in sounds} == wavs


def test_the_zips_are_the_export_whose_ground_truth_they_are_given(challenge, tmp_path):
    truth = export(challenge, tmp_path / "tree", layout="dcase2025").ground_truth
    (truth / "notes.csv").write_text("private")
    before = contents(truth)
    found = members(released(challenge, ground_truth=truth, stage="ground-truth").folder)
    tree = {name: content for name, content in contents(tmp_path / "tree").items() if "/" in name}
    assert found == tree | {f"ground_truth/{name}": content for name, content in before.items() if name != "notes.csv"}
    assert contents(truth) == before


def test_a_second_release_is_the_same_bytes_and_another_ground_truth_gives_other_names(challenge, tmp_path):
    first = contents(released(challenge).folder)
    assert contents(released(challenge).folder) == first
    other = contents(released(challenge, ground_truth=tmp_path / "other").folder)
    assert [name for name in ZIPS if other[name] != first[name]] == ["eval_data_Fan_test.zip"]
    assert (tmp_path / "bench-ground-truth").stat().st_mode & 0o077 == 0


def test_ground_truth_of_other_clips_is_neither_used_nor_replaced(challenge, tmp_path):
    export(
        challenge, tmp_path / "open", layout="dcase2025", machine="Fan", reveal=True, ground_truth=tmp_path / "truth"
    )
    before = contents(tmp_path / "truth")
    with pytest.raises(BuilderError, match="holds the ground truth of other clips"):
        released(challenge, ground_truth=tmp_path / "truth")
    assert contents(tmp_path / "truth") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": None}, "hides the test labels of Fan and the attributes of Fan"),
        ({"layout": None, "audio": False}, "hides the test labels of Fan"),
        ({"layout": None, "withhold": "train"}, "hides the test labels of Fan"),
        ({"layout": None, "withhold": "test"}, "hides the attributes of Fan"),
        ({"layout": None, "stage": "development"}, "Give its --layout"),
        ({"layout": "audiofolder"}, "one of DCASE's layouts"),
        ({"audio": False}, "Leave out --no-audio"),
        ({"stage": "evaluaton"}, "Did you mean 'evaluation'"),
        ({"overrides": ["publish.sources=[]"]}, "does not allow passing that on"),
        ({"overrides": ["challenge.evaluation=[]"]}, "may change only publish"),
        ({"overrides": [setting("description", "As in Fan/speed1/low_00.wav")]}, "gives away what is withheld"),
        ({"out": "public", "ground_truth": "public/truth"}, "may not lie one within the other"),
    ],
)
def test_refusals_write_nothing(challenge, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BuilderError, match=message):
        released(challenge, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["bench"]
    assert not (challenge / ".toyadmos2/release").exists()


def test_stage_by_stage_and_no_forgotten_option_gives_one_away(challenge, challenge_corpus, zenodo, tmp_path, cli):
    def upload(**options):
        return publish(challenge, server=FAKE, **{"layout": "dcase2025"} | options)

    first = upload(stage="development")
    assert (zips_of(first.release), first.release.ground_truth) == (ZIPS[:1], None)
    with pytest.raises(BuilderError, match=r"withheld the additional-training stage.*--stage: development as before"):
        upload()
    (challenge / ".toyadmos2/publish.json").rename(tmp_path / "ledger")
    with pytest.raises(BuilderError, match="withheld the additional-training stage"):
        upload(record=first.record)
    (tmp_path / "ledger").rename(challenge / ".toyadmos2/publish.json")
    second = upload(stage="evaluation", ground_truth=tmp_path / "truth")
    assert set(second.uploaded) & set(ZIPS) == set(ZIPS[1:])
    assert upload().uploaded == ()
    (tmp_path / "truth").rename(tmp_path / "moved")
    with pytest.raises(BuilderError, match="blind names cannot be drawn again"):
        upload()
    (tmp_path / "moved").rename(tmp_path / "truth")
    build_into(challenge, challenge_corpus, challenge_spec(challenge={"evaluation": ["Pump"]}))
    with pytest.raises(BuilderError, match="kept back the test labels of Fan"):
        upload()
    build_into(challenge, challenge_corpus, challenge_spec(challenge={}))
    with pytest.raises(BuilderError, match="was a challenge without its ground-truth stage"):
        upload(layout=None)
    assert "manifest.parquet" in upload(layout=None, withhold="nothing").uploaded


def test_chosen_attributes_must_be_chosen_again(challenge, zenodo):
    publish(challenge, layout="dcase2025", stage="development", attribute="speed", server=FAKE)
    with pytest.raises(BuilderError, match="gave only the attributes speed"):
        released(challenge, stage="development")


def test_a_download_is_the_tree_and_is_mended(challenge, zenodo, tmp_path, cli):
    published = publish(challenge, layout="dcase2025", server=FAKE, submit=True)
    assert download(published.record, tmp_path / "tree", server=FAKE, machine="pump").fetched == ("dev_Pump.zip",)
    result = cli("download", published.record, tmp_path / "tree", "--server", FAKE)
    assert "Unpacked 2 zips" in result.stdout
    next(tmp_path.glob("tree/eval_data/Fan/test/*")).write_bytes(b"changed")
    assert download(published.record, tmp_path / "tree", server=FAKE).fetched == ("eval_data_Fan_test.zip",)
    found = {name: content for name, content in contents(tmp_path / "tree").items() if name not in BESIDE}
    assert found == members(published.release.folder)
    with pytest.raises(BuilderError, match="is a challenge"):
        download(published.record, tmp_path / "tree", server=FAKE, split="test")


@pytest.mark.parametrize("member", ["dev_data/../../x.wav", "manifest.parquet", "dev_data/Pump/train/run.sh"])
def test_a_zip_with_other_files_is_not_unpacked(tmp_path, member):
    write_zip(tmp_path / "a.zip", [("dev_data/Pump/train/a.wav", b""), (member, b"")])
    with pytest.raises(BuilderError, match="a challenge has no"):
        unpack_stage(tmp_path / "a.zip", "a.zip", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_another_build_cannot_follow_published_training_clips(challenge, challenge_corpus, zenodo):
    publish(challenge, server=FAKE, layout="dcase2025", stage="additional-training", submit=True)
    build_into(challenge, challenge_corpus, challenge_spec(seed=SEED + 1))
    with pytest.raises(BuilderError, match=r"eval_data_Fan_train\.zip differs from the one in record"):
        publish(challenge, server=FAKE, layout="dcase2025", stage="evaluation")


def test_an_export_names_no_domain_of_a_machine_whose_attributes_are_hidden(challenge_original, tmp_path):
    export(challenge_original, tmp_path / "tree", layout="dcase2025")
    rows = (tmp_path / "tree/sections.csv").read_text().splitlines()[1:]
    assert sorted(rows) == ["Fan,00,Fan,,,", "Pump,00,Pump,00,source,target"]
