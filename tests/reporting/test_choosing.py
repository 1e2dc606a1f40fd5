"""What the report calls an error under Listen is one."""

import pytest

from tests.builders import small_spec
from tests.reporting.made_up import made_up_benchmark
from tests.reporting.reading import scores_heard, written
from toyadmos2_builder import load_spec
from toyadmos2_builder.benchmark.results import Scores, write_scores

ERRORS = ["Worst miss", "Worst false alarm"]
NO_ERRORS = ["Lowest-scored anomaly", "Highest-scored normal clip"]


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    source = {"select": {"speed": 1}, "noise": "hiss", "train": 1, "test": {"normal": 3, "anomaly": 3}}
    spec = small_spec(mix={"snr_db": ["clean", 0, -6]}) | {"machines": {"Pump": {"source": source}}}
    return made_up_benchmark(tmp_path_factory.mktemp("chosen"), load_spec(spec), noise_steps=100)


@pytest.mark.parametrize(
    ("lowest", "threshold", "titles", "snr", "note"),
    [
        ((4, 2, 0), 2.5, ERRORS, "0 dB", "from this SNR: 0 dB. These SNRs have no ranking errors: clean."),
        ((2, 2, 0), 1.5, ERRORS, "-6 dB", "from this SNR: -6 dB. Worst"),
        ((4, 2, 0), 3.5, [ERRORS[0], NO_ERRORS[1]], "0 dB", "from this SNR: 0 dB."),
        ((4, 4, 2), 1.5, [NO_ERRORS[0], ERRORS[1]], "-6 dB", "no ranking errors: clean, 0 dB."),
        ((4, 4, 3), 2.5, NO_ERRORS, "clean", "no anomaly scores below a normal clip (clean, 0 dB, -6 dB)."),
    ],
)
def test_errors_come_from_an_snr_that_has_them(benchmark, lowest, threshold, titles, snr, note):
    """The normal clips score 1, 2 and 3. `lowest` is the lowest anomaly's score at each SNR."""
    test = benchmark.clips.query("split == 'test'").sort_values(
        ["snr_db", "label"], ascending=False, na_position="first"
    )
    frame = test[["path"]].assign(seed=0, score=[float(it) for low in lowest for it in (2, 3, 1, 8, low, 9)])
    frame["decision"] = frame["score"] > threshold
    write_scores(benchmark.folder, Scores("mine", frame, benchmark.content_id, {}))
    ((words, heard),) = scores_heard(written(benchmark).replace("\N{MINUS SIGN}", "-"))
    expected = dict(zip(("clean", "0 dB", "-6 dB"), lowest, strict=True))[snr]
    assert list(heard.items())[:2] == [(titles[0], (snr, expected)), (titles[1], (snr, 3))]
    assert note in words
    assert heard["Clearest anomaly"] == ("clean", 9) and heard["Typical normal clip, -6 dB"] == ("-6 dB", 2)
