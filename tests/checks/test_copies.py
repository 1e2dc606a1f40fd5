"""`validate` hears copies in a folder's WAVs, whatever its manifest says of their sources."""

import numpy as np
import pytest
import soundfile

import toyadmos2_builder as tb
from tests.checks.planting import edited
from tests.render.helpers import corpus_of, hiss, quick_build, rms, spec_of
from toyadmos2_builder.audio.wav import pcm_sha256


@pytest.mark.parametrize(("split", "expected"), [("test", {"copy-leak"}), ("train", set())])
def test_a_quieter_later_copy_of_a_training_clip(tmp_path, split, expected):
    corpus = corpus_of(tmp_path / "c", [hiss(n, 32000) for n in range(6)], rate=16000)
    bench = quick_build(spec_of(3, 3), corpus, tmp_path / "bench").benchmark
    assert tb.validate(bench.folder).ok
    original, copy = (
        bench.clips.query("split == 'train'").path.iloc[0],
        bench.clips.query("split == @split").path.iloc[1],
    )
    pcm = np.rint(np.append(hiss(9, 1234), -0.99 * bench.audio(original)[:-1234]) * 32768).astype(np.int16)
    soundfile.write(bench.folder / copy, pcm, 16000)

    def restate(rows):
        next(row for row in rows if row["path"] == copy).update(sha256=pcm_sha256(pcm), rms=rms(pcm / 32768))

    edited(bench.manifest, restate).write(bench.folder / "manifest.parquet")
    validation = tb.validate(bench.folder)
    assert {it.code for it in validation.errors} == expected
    assert [it.examples for it in validation.errors] == [(f"{copy}: a copy of {original}",)] * len(expected)
