"""Generated noise can be made again from a guessed seed, without the corpus."""

import pytest

from tests.builders import small_corpus, small_spec
from tests.exchange.publishing import SEED
from tests.render.helpers import quick_build
from toyadmos2_builder import BuilderError, export


def test_a_blind_export_of_generated_noise_needs_a_secret_seed(tmp_path):
    corpus = small_corpus(tmp_path / "corpus")

    def blind(seed, name):
        changes = [f"seed={seed}", "machines.Pump.source.noise=pink", "mix.snr_db=[0]", "mix.level=clip"]
        built = quick_build(small_spec(), corpus, tmp_path / name, overrides=changes)
        return export(built.benchmark, tmp_path / f"{name}-tree", layout="dcase2022", blind=True)

    with pytest.raises(BuilderError, match=r"seed has 0 bits.*generated noise"):
        blind(0, "guessable")
    assert not list(tmp_path.glob("guessable-tree*"))
    assert blind(SEED, "secret").blind == ("Pump",)
