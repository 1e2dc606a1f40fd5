import pytest

from toyadmos2_builder.base.errors import SpecError
from toyadmos2_builder.spec.patterns import PathPattern


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("a/{Unit}/{speed}.wav", "a/M1/1.5.WAV", {"unit": "M1", "speed": "1.5"}),
        ("a/{unit}.wav", "a/b/c.wav", None),
        ("a/{unit}.wav", "a/b.wav.wav", {"unit": "b.wav"}),
        ("a/{unit}.wav", "a/b.flac", None),
        (".\\a (1)\\{unit}.*", "a (1)/b.flac", {"unit": "b"}),
        ("**/{unit}/*.wav", "x/y/z/1.wav", {"unit": "z"}),
        ("**/{unit}/*.wav", "z/1.wav", {"unit": "z"}),
        ("{unit}/**", "x/y/1.wav", {"unit": "x"}),
        ("{a}_{b}.wav", "x_y_z.wav", {"a": "x", "b": "y_z"}),
        ("{a}_{b}/{a}.wav", "x_y_z/x_y.wav", {"a": "x_y", "b": "z"}),
        ("{a}/{a}.wav", "x/y.wav", None),
        ("_".join(f"{{f{n}}}" for n in range(20)) + ".wav", "x_" * 100 + ".flac", None),
    ],
)
def test_matching(pattern, path, fields):
    constants = {"machine": "M", "label": "normal"}
    expected = fields and {"take": path, **fields, **constants}
    assert PathPattern({"path": pattern, **constants}).match(path) == expected


def test_a_take_is_the_path_without_its_channel_or_a_template():
    pattern = {"path": "mic{channel}/{n}_ch{channel}.wav", "label": "noise"}
    assert PathPattern(pattern).match("mic2/7_ch2.wav")["take"] == "mic/7_ch.wav"
    assert PathPattern({**pattern, "take": "t-{n}"}).match("mic2/7_ch2.wav")["take"] == "t-7"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ({"path": "{unit.wav", "label": "noise"}, "malformed field"),
        ({"path": "{n:03d}.wav", "label": "noise"}, "malformed field"),
        ({"path": "{Healthy,Good}/*.wav", "label": "noise"}, "a pattern for each"),
        ({"path": "{a}{b}.wav", "label": "noise"}, "nothing between them"),
        ({"path": "../*.wav", "label": "noise"}, "leaves the corpus"),
        ({"path": "C:\\data\\*.wav", "label": "noise"}, "leaves the corpus"),
        ({"path": "{path}.wav", "label": "noise"}, "other than 'path'"),
        ({"path": "{unit}.wav", "label": "noise", "take": "{units}"}, "Did you mean 'unit'"),
        ({"path": "*.wav", "machine": "M"}, "gives no label"),
        ({"path": "*.wav", "label": "normal"}, "gives no machine"),
        ({"path": "*.wav", "label": "nromal", "machine": "M"}, "Did you mean 'normal'"),
    ],
)
def test_faulty_patterns(pattern, message):
    with pytest.raises(SpecError, match=message):
        PathPattern(pattern)
