"""The `catalog` verb."""

from toyadmos2_builder.corpus.catalog import read_catalog
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.spec.load import load_patterns, load_responses
from toyadmos2_builder.spec.model import SpecSource


def catalog(corpus: Roots, *, spec: SpecSource | None = None) -> Catalog:
    """List the recordings of a corpus, with the columns that a spec can select by.

    Args:
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        spec: a spec that gives `corpus.patterns`, for folders that have neither an index nor known file names. It needs
            no other key.

    Returns:
        A catalog. Its `rows` is a DataFrame with one row for each channel of each recording. Its `unmatched` lists the
        audio files that nothing describes.

    Raises:
        BuilderError: the spec or an index has a fault, or no recording is described.
    """
    patterns = () if spec is None else load_patterns(spec)
    responses = () if spec is None else load_responses(spec)
    return read_catalog(Corpus.open(corpus), patterns, responses=responses)
