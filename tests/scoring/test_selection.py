import inspect
from pathlib import Path

import pytest

from toyadmos2_builder.benchmark.results import read_scores
from toyadmos2_builder.cli.score import command
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.options import option_value
from toyadmos2_builder.detectors.registry import BUILT_IN, choose
from toyadmos2_builder.scoring.score import check_detector, score
from toyadmos2_builder.scoring.selection import select

EXAMPLE = Path(__file__).parents[2] / "examples/custom_detector.py"
HEAD = "from toyadmos2_builder import Detector\nclass Mine(Detector):\n    def fit(self, clips): pass\n"


def options_of(detectors, options, baseline=None):
    return {choice.name: choice.options for choice in select(detectors, options, baseline or {}).detectors}


def test_an_option_goes_to_all_that_take_it_and_a_named_one_wins():
    options = {"ae.epochs": "2", "epochs": "1e1", "learning-rate": "1e-2", "distance": "Frame"}
    found = options_of(["AE", "mahalanobis", "knn", "ae"], options)
    assert [found["ae"]["epochs"], found["mahalanobis"]["epochs"], found["ae"]["learning_rate"]] == [2, 10, 0.01]
    assert found["mahalanobis"]["distance"] == "frame"
    assert list(found) == ["ae", "mahalanobis", "knn"]


def test_the_baselines_options_hold_for_its_model_and_no_other():
    found = options_of(["ae", "mahalanobis-smote", "nf-cdee"], {"ae.epochs": 4}, {"detector": "ae", "epochs": 7})
    assert [found["ae"]["epochs"], found["mahalanobis-smote"]["epochs"]] == [4, 7]
    assert found["nf-cdee"]["epochs"] != 7


def test_a_preset_works_in_a_mixed_call_and_the_papers_ensembles_name_their_members():
    selection = select(["knn", "ensemble"], {"preset": "cpu", "ensemble.preset": "wang2023"}, {})
    assert [(each.name, each.preset) for each in selection.members] == [
        ("mdam-cosine", "cpu"),
        ("mdam-knn", "cpu"),
        ("mahalanobis-smote", None),
    ]
    assert selection.members[0].model_key() == selection.members[1].model_key()
    members = select(["ensemble"], {"preset": "lopez2021"}, {}).members
    assert [each.name for each in members] == ["xvector1d", "wavenet-xvector", "nf-cdee"]


@pytest.mark.parametrize(
    ("detectors", "options", "message"),
    [
        (["mahalanobs"], {}, "Did you mean 'mahalanobis'"),
        (["ae", "knn"], {"epoch": 3}, "No detector in this call .* Did you mean 'epochs'"),
        (["ae"], {"knn.neighbours": 3}, "'knn', which is not in this call"),
        (["ae", "knn"], {"knn.epochs": 3}, "knn: there is no option 'epochs'"),
        (["ae"], {"preset": "cpu"}, "They have no presets"),
        (["nf-cdee"], {"preset": "cpus"}, "Did you mean 'cpu'"),
        (["ae"], {"seed": 3}, "use --seeds"),
        (["ae"], {"epochs": "2.5"}, "ae: option epochs is '2.5'; expected a whole number"),
        (["ae"], {"epochs": True}, "expected a whole number"),
        (["ae"], {"epochs": 0}, "above 0"),
        (["ae"], {"width": 10**9}, "at most 4,096"),
        (["ae"], {"learning_rate": "nan"}, "expected a number"),
        (["mahalanobis"], {"distance": "far"}, "expected clip or frame"),
        (["knn", "ensemble"], {}, "two or more"),
        (["ensemble"], {"members": "knn,ensemble"}, "two or more"),
        (["ensemble"], {"members": "ae,knn", "step": 0.3}, "divides 1"),
        (["absent.py:Mine"], {}, "absent.py does not exist"),
        ([str(EXAMPLE)], {}, "file.py:ClassName"),
    ],
)
def test_a_wrong_detector_or_option_is_an_error(detectors, options, message):
    with pytest.raises(DetectorError, match=message):
        select(detectors, options, {})


def test_a_spec_cannot_make_us_run_a_file():
    with pytest.raises(DetectorError, match="expected one built-in detector"):
        check_detector(f"{EXAMPLE}:SpectralDistance", {})
    with pytest.raises(DetectorError, match="Did you mean 'epochs'"):
        check_detector("ae", {"epoch": 1})


def test_the_help_names_every_detector_and_malformed_options_are_a_wrong_call(cli):
    (option,) = (each for each in command.params if each.name == "detectors")
    assert [name for name in BUILT_IN if name not in option.help] == []
    assert cli("score", "bench", "--option", "epochs").exit_code == 2
    assert cli("score", "bench", "--option", "epochs=1", "--option", "epochs=2").exit_code == 2


def test_the_example_is_short_and_runs(cli, bench):
    assert len(EXAMPLE.read_text().splitlines()) < 30
    arguments = ("--detector", f"{EXAMPLE}:SpectralDistance", "--option", "fft_size=256", "--workers", 1)
    assert "1.000" in cli("score", bench.folder, *arguments, "--full").stdout
    settings = read_scores(bench.folder)["SpectralDistance"].settings
    assert (settings["fft_size"], settings["class"]) == (256, "custom_detector.py:SpectralDistance")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", "SyntaxError: invalid syntax (mine.py, line 1)"),
        ("import not_installed", "line 1, in <module>: ModuleNotFoundError"),
        ("import sys; sys.exit()", "SystemExit"),
        ("class Mines: pass", "has no class 'Mine'. Did you mean 'Mines'"),
        ("class Mine: pass", "subclass of toyadmos2_builder.Detector"),
        (HEAD, "has no method score"),
        (HEAD + "    def score(self, clip): return 1 / 0", "mine.py, line 4, in score: ZeroDivisionError"),
        (HEAD + "    def score(self, clip): return clip.samples", "expected one finite number"),
        (HEAD + "    def score(self, clip): pass", "is None; expected one finite"),
        (HEAD + "    def score(self, clip): return 1 if clip.role else float('inf')", ".wav: its score is inf"),
        (HEAD + "    def score(self, clip): return 1\n    def __init__(self, size): pass", "size has no default"),
    ],
)
def test_a_faulty_file_gets_a_clear_error_and_no_results(cli, bench, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    result = cli("score", bench.folder, "--detector", f"{tmp_path / 'mine.py'}:Mine", "--workers", 1)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (bench.folder / "results").exists()


def test_editing_a_module_beside_the_file_gives_new_scores(bench, tmp_path):
    method = "    def score(self, clip):\n        import parts.part\n        return parts.part.VALUE"
    (tmp_path / "mine.py").write_text(HEAD + method)
    (tmp_path / "parts").mkdir()
    for value in (1, 22):
        (tmp_path / "parts/part.py").write_text(f"VALUE = {value}")
        assert set(score(bench, f"{tmp_path}/mine.py:Mine", workers=1).scores["Mine"].frame["score"]) == {value}


def test_a_users_results_never_take_anothers_folder(tmp_path):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text(HEAD.replace("Mine", "KNN") + "    def score(self, clip): return 1")
    assert choose(f"{tmp_path}/a.py:KNN").name == "own-KNN"
    with pytest.raises(DetectorError, match="would collide"):
        select([f"{tmp_path}/a.py:KNN", f"{tmp_path}/b.py:KNN"], {}, {})


@pytest.mark.parametrize("changed", ["weights.txt", "own/beside.txt", "listed.txt", "elsewhere/lab/deep/net.py"])
def test_scores_are_not_reused_after_a_checkpoint_or_a_working_copy_changes(tmp_path, monkeypatch, changed):
    body = """
    def __init__(self, files=()): pass
    def score(self, clip):
        import lab.deep.net, numpy, not_installed
        return load("weights.txt", HERE / "beside.txt", "", "\\0", 3)
"""
    for path, text in ((changed, "1"), ("own/mine.py", HEAD + body)):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")

    def key():
        return choose("own/mine.py:Mine").configured({"files": "a.txt,listed.txt"}).key()

    before = key()
    assert key() == before
    (tmp_path / changed).write_text("22")
    assert key() != before


class Unheard:
    pass


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [(tuple, "64,128", (64, 128)), (list, "a, 0.5", ["a", 0.5]), (list[str], "1,2", ["1", "2"]), (Unheard, "x", "x")],
)
def test_an_options_text_becomes_what_its_annotation_allows(kind, text, value):
    parameter = inspect.Parameter("option", inspect.Parameter.KEYWORD_ONLY, annotation=kind)
    assert option_value(parameter, text) == value
