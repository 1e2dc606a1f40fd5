"""Release folders: what goes in, what stays out, and that the bytes repeat."""

import hashlib
import json
import os
import re
import shutil
import time
import zipfile

import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from tests.exchange.publishing import (
    CREDITS,
    FAKE,
    OPEN_SOURCES,
    SEED,
    build_into,
    laid_open,
    open_spec,
    setting,
)
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, load, load_spec, publish, validate
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.exchange.release import index
from toyadmos2_builder.exchange.release.credits import read_credits
from toyadmos2_builder.exchange.release.datasheet import escaped, summary
from toyadmos2_builder.exchange.release.rights import idle_exceptions, may_cover, read_rights, surely_covers
from toyadmos2_builder.exchange.release.withholding import withhold

pytestmark = pytest.mark.usefixtures("zenodo")

PUMPS, NOISE = OPEN_SOURCES


def release_of(benchmark, **options):
    return publish(benchmark, dry_run=True, server=FAKE, **options).release


def respecified(benchmark, *overrides):
    manifest = load(benchmark).manifest
    spec = load_spec(manifest.spec, overrides=overrides)
    return Manifest.seal(
        manifest.table, {**manifest.metadata, "spec": spec.data, "origin": "spec" if spec.domains else "workbook"}
    )


@pytest.fixture(scope="module")
def whole(open_original, tmp_path_factory):
    benchmark = shutil.copytree(open_original, tmp_path_factory.mktemp("whole") / "bench")
    return release_of(benchmark)


def test_a_release_has_its_files_with_true_checksums(whole, open_original):
    files = contents(whole.folder)
    shards = {name for name in files if name.startswith("audio.")}
    assert len(shards) == 8
    assert files.keys() - shards == {
        *("manifest.parquet", "spec.yaml", "results.zip", "report.html", "README.md", "CITATION.cff"),
        *("croissant.json", "SHA256SUMS", "toyadmos2-release.json"),
    }
    sums = [line.split("  ") for line in files.pop("SHA256SUMS").decode().splitlines()]
    assert {name: sha256 for sha256, name in sums} == {n: hashlib.sha256(c).hexdigest() for n, c in files.items()}
    archives = [zipfile.ZipFile(whole.folder / name) for name in (*shards, "results.zip")]
    packed = {name: archive.read(name) for archive in archives for name in archive.namelist()}
    assert packed == {n: c for n, c in contents(open_original).items() if n.startswith(("audio/", "results/"))}
    assert b"data:audio" in files["report.html"]
    sheet = files["README.md"].decode()
    assert "| Pump | 00 | target | target | speed: 2 | hiss | 3 | 6 | 12 |" in sheet
    assert all(text in sheet for text in ("The noise lab", "CC0-1.0", "Carberry", whole.content_id, "## Audit"))


def test_two_releases_are_the_same_bytes_on_another_day_and_from_another_folder(
    whole, open_corpus, tmp_path, monkeypatch, cli, wire
):
    later = time.time() + 400 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    monkeypatch.delenv("ZENODO_TOKEN")
    again = build_into(tmp_path / "elsewhere", open_corpus, open_spec(), score=True)
    (again / "audio" / "notes.txt").write_text("private")
    (again / "report.html").write_text("an old report")
    result = cli("publish", again, "--dry-run", "--server", FAKE, "--out", tmp_path / "release")
    assert "Audio: included" in result.stdout
    assert contents(tmp_path / "release") == contents(whole.folder)
    assert not any(os.fsencode(tmp_path.parent) in laid_open(file) for file in contents(whole.folder).values())
    assert wire.requests == []


def test_mlcroissant_validates_the_release_and_loads_its_records(open_benchmark, tmp_path, monkeypatch):
    monkeypatch.setenv("CROISSANT_CACHE", str(tmp_path / "cache"))
    import mlcroissant

    release = release_of(open_benchmark, overrides=["publish.date=2026-01-31"])
    dataset = mlcroissant.Dataset(release.folder / "croissant.json")
    assert not dataset.metadata.issues.errors
    assert not dataset.metadata.issues.warnings
    benchmark = load(open_benchmark)
    clips = list(dataset.records("clips"))
    assert [clip["clips/path"].decode() for clip in clips] == list(benchmark.clips["path"])
    assert [[name.decode() for name in clip["clips/recording"]] for clip in clips] == [
        list(names) for names in benchmark.clips["recording"]
    ]
    sounds = {sound["audio/path"].decode(): sound["audio/content"] for sound in dataset.records("audio")}
    assert sounds == {path: (open_benchmark / path).read_bytes() for path in benchmark.clips["path"]}


@pytest.mark.parametrize(
    ("sources", "forbidden", "unstated"),
    [
        (OPEN_SOURCES, False, False),
        ([{"paths": "*", "redistribute": True}], False, False),
        ([], False, True),
        ([PUMPS], False, True),
        ([NOISE], False, True),
        ([PUMPS, {"paths": "noise/*", "licence": "CC0-1.0"}], True, False),
        ([{"paths": "**", "redistribute": True}, {"paths": "hiss_*", "redistribute": False}], True, False),
        ([{"paths": "noise/rumble_*", "redistribute": False}, *OPEN_SOURCES], False, False),
    ],
)
def test_every_machine_and_noise_recording_must_be_allowed(open_original, sources, forbidden, unstated):
    rights = read_rights(sources, load(open_original).manifest.table)
    assert (bool(rights.forbidden), bool(rights.unstated)) == (forbidden, unstated)
    assert bool(rights.obstacle()) == (forbidden or unstated)


@pytest.mark.parametrize(
    ("glob", "surely", "maybe"),
    [
        *((glob, True, True) for glob in ("a", "./a/", "a\\b", "a/*", "**/*.wav", "a/**/b/*.wav", "a/b/c[1].wav")),
        *((glob, False, True) for glob in ("*.wav", "A/B", "b", "a/*.wav", "**/C[1].WAV")),
        *((glob, False, False) for glob in ("ab", "a/c", "*.ogg")),
    ],
)
def test_a_doubtful_glob_forbids_but_never_allows(glob, surely, maybe):
    assert (surely_covers(glob, "a/b/c[1].wav"), may_cover(glob, "a/b/c[1].wav")) == (surely, maybe)


@pytest.mark.parametrize("withheld", [None, "test"])
def test_an_exception_that_matches_nothing_keeps_the_audio_out(open_benchmark, withheld):
    sources = [{"paths": "**", "redistribute": True}, {"paths": "corpus/noise/**", "redistribute": False}]
    release = release_of(open_benchmark, withhold=withheld, overrides=[setting("publish.sources", sources)])
    assert "holds back corpus/noise/**, which matches no recording" in release.no_audio_because
    assert not any(name.startswith("audio.") for name in release.files)


@pytest.mark.parametrize(
    ("allowed", "closed", "doubtful"),
    [
        ("**/*.wav", "corpus/noise", True),
        ("noise/**", "corpus/noise/hiss_*", True),
        ("Pump/**", "Fan/**", False),
        ("**", "noise/**", False),
    ],
)
def test_a_closed_glob_is_doubtful_only_if_idle_within_an_open_one(open_original, allowed, closed, doubtful):
    sources = [{"paths": allowed, "redistribute": True}, {"paths": closed}]
    assert bool(idle_exceptions(sources, load(open_original).manifest.table)) == doubtful


def test_closed_noise_makes_a_recipe_and_clears_the_earlier_release(whole, open_benchmark, tmp_path, cli):
    out = shutil.copytree(whole.folder, tmp_path / "release")
    result = cli(
        "publish",
        open_benchmark,
        "--dry-run",
        "--server",
        FAKE,
        "--out",
        out,
        "--set",
        setting("publish.sources", [PUMPS]),
    )
    assert re.search(r"recipe alone: \d+ recordings are under no entry of publish.sources \(noise/", result.stdout)
    files = contents(out)
    assert not any(mark in laid_open(file) for file in files.values() for mark in (b"WAVEfmt", b"data:audio"))
    assert b"data:image/png" not in files["report.html"]
    assert b"recipe alone" in files["README.md"]
    validation = validate(out)
    assert validation.ok
    assert validation.content_id == whole.content_id
    assert any("recipe-only" in str(skip) for skip in validation.skipped)


@pytest.mark.parametrize("split", ["test", "train"])
def test_nothing_tells_of_a_withheld_split(split, open_corpus, whole, tmp_path):
    clips = load(whole.folder).clips
    secret = clips[clips["split"] == split]
    named, kept = secret["recording"].iloc[0][0], clips[clips["split"] != split]
    sources = [*OPEN_SOURCES, {"paths": named, "credit": f"For {named}", "redistribute": True}]
    spec = open_spec(accept={"shortcut-loudness": f"see {named}"}, publish={**CREDITS, "sources": sources})
    benchmark = build_into(tmp_path / "bench", open_corpus, spec)
    with zipfile.ZipFile(whole.folder / "results.zip") as results:
        results.extractall(benchmark)
    release = release_of(benchmark, withhold=split, out=shutil.copytree(whole.folder, tmp_path / "release"))
    everything = b"".join(map(laid_open, contents(release.folder).values()))
    words = {*secret["clip_id"], *secret["sha256"], *secret["take"], str(SEED), whole.content_id[3:15]}
    for column in ("recording", "recording_sha256", "noise_recording"):
        words |= set(secret[column].dropna().explode())
    assert [word for word in words if word.encode() in everything] == []
    assert all(name.encode() in everything for name in kept["clip_id"])
    assert "results.zip" not in release.files
    released = load(release.folder)
    assert list(released.clips["path"]) == list(kept["path"])
    assert released.content_id == release.content_id != whole.content_id
    assert released.manifest.withheld == (split,)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed=0", r"has 0 bits(?s:.*)--set seed=\$\(python"),
        (f"seed={SEED >> 64}", "has 64 bits"),
        (f"seed={2**128 + 7}", "is a pattern"),
        (f"seed={10**40}", "is a pattern"),
        ("workbook=recipe.xlsx", "no seed changes"),
        (f"description=Drawn with {SEED}", "holds the seed"),
        ("publish.description=Hear Pump_source_test_normal_0001.wav", "holds Pump_source_test_normal_0001.wav"),
    ],
)
def test_a_split_that_could_be_found_again_is_not_withheld(open_original, override, message):
    with pytest.raises(BuilderError, match=message):
        withhold(respecified(open_original, override), "test")


def test_a_draw_of_128_bits_may_start_with_zeros(open_original):
    assert withhold(respecified(open_original, f"seed={SEED >> 12}"), "test").withheld == ("test",)


def test_a_withheld_spec_lists_no_takes(open_original):
    overrides = ("machines.Pump.source.select.take=[hush-1]", "machines.Pump.target.exclude={path: hush-2}")
    assert "hush" not in json.dumps(withhold(respecified(open_original, *overrides), "test").metadata)


def test_any_text_stays_text(open_benchmark):
    text = '</script><b>x</b> | [a](http://b.example) *c* `d` &amp; "e": \\ #f'
    credits = {
        "title": f"# {text}",
        "description": f"- {text}\n\n1. {text}\n===",
        "licence": text,
        "creators": [{"name": f"No, {text}", "affiliation": "on"}, {"name": text}],
        "sources": [{"paths": "**", "credit": f"{text}\n# more"}],
    }
    files = contents(release_of(open_benchmark, overrides=[setting("publish", credits), 'version="1.10"']).folder)
    tokens = MarkdownIt("commonmark").enable("table").parse(files["README.md"].decode())
    lines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for line in lines for child in line} == {"text", "code_inline"}
    shown = {"".join(child.content for child in line) for line in lines}
    assert shown >= {f"# {text}", f"- {text}", f"1. {text} ===", f"{text} # more", f"No, {text}"}
    yaml = YAML(typ="safe", pure=True)
    yaml.version = (1, 1)
    citation = yaml.load(files["CITATION.cff"])
    assert citation["authors"] == [{"family-names": "No", "given-names": text, "affiliation": "on"}, {"name": text}]
    assert (citation["title"], citation["version"]) == (f"# {text}", "1.10")
    assert json.loads(files["croissant.json"])["license"] == text
    assert not any(b"</script><b>" in files[name] for name in ("croissant.json", "report.html"))
    assert escaped("1.0.0 and CC-BY-4.0") == "1.0.0 and CC-BY-4.0"


def test_simulated_audio_is_called_so(open_original):
    manifest = load(open_original).manifest
    simulated = Manifest.seal(manifest.table, {**manifest.metadata, "simulated": True})
    said = [" ".join(summary(each, read_credits(each.spec), audio=True)) for each in (manifest, simulated)]
    assert ["is simulated" in text for text in said] == [False, True]


@pytest.mark.parametrize("licence", ["cc-by-nc-sa-4.0", "CC BY-NC-SA 4.0"])
def test_licences_and_orcids_are_read_as_people_write_them(licence):
    creators = [{"name": "A, B", "orcid": "https://orcid.org/0000-0002-1694-233x"}]
    credits = read_credits(load_spec(open_spec(publish={"licence": licence, "creators": creators})))
    assert (credits.spdx, credits.creators[0].orcid) == ("CC-BY-NC-SA-4.0", "0000-0002-1694-233X")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("publish={}", r"publish.licence is missing\n  - publish.creators is missing"),
        ("publish.creators.0.orcid=0000-0002-1825-0098", "check digit"),
        ("publish.date=2026-02-30", "expected a day"),
        ("seed=1", "may change only publish"),
    ],
)
def test_faulty_credits_are_refused_before_any_request(open_benchmark, override, message, cli, wire):
    result = cli("publish", open_benchmark, "--server", "http://127.0.0.1:1", "--set", override)
    assert result.exit_code == 1
    assert re.search(message, result.stderr)
    assert wire.requests == []


@pytest.mark.parametrize("audio", [True, False])
def test_a_benchmark_with_a_changed_sample_is_refused(open_benchmark, audio):
    wav = next(open_benchmark.rglob("*.wav"))
    wav.write_bytes(wav.read_bytes()[:-2] + b"\x7f\x7f")
    with pytest.raises(BuilderError, match=r"validation errors(?s:.*)wav-changed"):
        release_of(open_benchmark, audio=audio)


def test_an_edit_that_holds_audio_back_is_not_overlooked(open_benchmark):
    spec = open_benchmark / "spec.yaml"
    spec.write_text(spec.read_text().replace("redistribute: true", "redistribute: false"))
    with pytest.raises(BuilderError, match=r"spec\.yaml was changed"):
        release_of(open_benchmark)


def test_a_release_past_the_usual_quota_is_made_with_a_warning(open_benchmark, monkeypatch, caplog):
    monkeypatch.setattr(index, "USUAL_QUOTA_BYTES", 500_000)
    assert release_of(open_benchmark).size > 500_000
    assert "holds 500.0 kB until you raise its quota" in caplog.text


def test_other_files_in_the_release_folder_are_never_removed(whole, open_benchmark, tmp_path):
    out = shutil.copytree(whole.folder, tmp_path / "release")
    (out / "paper.pdf").write_text("mine")
    for folder in (out, open_benchmark):
        before = contents(folder)
        with pytest.raises(BuilderError, match="is not empty"):
            release_of(open_benchmark, out=folder)
        assert contents(folder) == before
