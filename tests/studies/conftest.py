import pytest

from tests.builders import small_corpus


@pytest.fixture(scope="package")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), machines=("Pump", "Fan"), seconds=0.2)


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of a small sweep's time."""
    monkeypatch.setattr("toyadmos2_builder.studies.outputs.draw_sweep", lambda *arguments: None)
