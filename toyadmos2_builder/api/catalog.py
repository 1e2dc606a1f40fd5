"""The `catalog` verb."""

from toyadmos2_builder.corpus.catalog import read_catalog
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.spec.load import load_patterns, load_responses
from toyadmos2_builder.spec.model import SpecSource


def catalog(corpus: Roots, *, spec: SpecSource | None = None) -> Catalog:
    """List what a corpus holds. `rows` is a DataFrame with the columns that a spec can select by.

    Args:
        corpus: a folder, `NAME=DIR`, a sequence of those, or a mapping from names to folders.
        spec: gives `corpus.patterns`, for folders that have neither an index nor known names. It needs no
            other key.

    Raises:
        BuilderError: the spec or an index is faulty, or no recording is described.
    """
    patterns = () if spec is None else load_patterns(spec)
    responses = () if spec is None else load_responses(spec)
    return read_catalog(Corpus.open(corpus), patterns, responses=responses)
