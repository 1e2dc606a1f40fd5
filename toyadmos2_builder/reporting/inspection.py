"""`inspect`: UMAP maps of a benchmark, after Fernandez and Plumbley, with SEP, DSUP and the size of each shift."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from toyadmos2_builder.base.arguments import as_names
from toyadmos2_builder.base.errors import BuilderError, counted, listing
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.reporting.maps.excerpts import Snippet, benchmark_excerpts, external_excerpts
from toyadmos2_builder.reporting.maps.features import Features, embedding_features, spectral_features
from toyadmos2_builder.reporting.maps.folder import MEASURES, PAGE, replacing
from toyadmos2_builder.reporting.maps.points import Points, draw_points, joined
from toyadmos2_builder.reporting.maps.projection import MIN_POINTS, project
from toyadmos2_builder.reporting.maps.views import Fit, View, benchmark_view, machine_views
from toyadmos2_builder.reporting.outline import PLACE, Place, by_machine, outline, places_of
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.reporting.published import blind_count
from toyadmos2_builder.task.choosing import choose_snrs
from toyadmos2_builder.task.snr import GivenSnr, Snr, snrs_of

FOLDER = "inspect"
#: The page draws every point, and past this a browser no longer keeps up with the pointer.
MAX_POINTS = 50_000
MAX_STACK = 100
#: Outside audio gets one point in this many.
_EXTERNAL_SHARE = 5
_NUMBERS = ("sep", "dsup", "shift", "sep_low", "sep_high", "dsup_low", "dsup_high")
_COLUMNS = ("features", "stack", "snr", "scope", *PLACE, *_NUMBERS[:3], "points", "png", *_NUMBERS[3:])


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `inspect` wrote. `measures` is measures.csv: a row per map, with NaN where a number does not exist."""

    page: Path
    measures: pd.DataFrame


def inspect(
    benchmark: StrPath | Benchmark,
    out: StrPath | None = None,
    *,
    features: str | Sequence[str] = (),
    embeddings: StrPath | Sequence[StrPath] = (),
    stacks: int | Sequence[int] = (5,),
    snr: GivenSnr = None,
    external: StrPath | Sequence[StrPath] = (),
    points: int = 5000,
    clips: int = 50,
    seed: int = 0,
) -> Inspection:
    """Draw UMAP maps of the whole benchmark, of each machine, and of each section and domain.

    It writes the maps as PNG files, an interactive page, and a table of measures.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`. It needs its WAV files, but no results.
        out: the folder to write. The default is `inspect` in the benchmark folder.
        features: `log-mel`, `log-stft` or both. The default is `log-mel`, unless you give `embeddings`.
        embeddings: Hugging Face audio encoders, or your own tables of embeddings.
        stacks: how many consecutive frames make one point. A table with one row for each clip always uses 1.
        snr: `clean` or a number of decibels. The default is the cleanest SNR whose WAV files are present.
        external: folders of outside audio, which is drawn under every map.
        points: the largest number of points in one UMAP fit.
        clips: the largest number of clips to use from each domain's training, normal and anomalous clips, and from each
            outside folder.
        seed: the seed for the sample and the layout.

    Returns:
        A result with the path of the `page`. Its `measures` is `measures.csv` as a DataFrame, with one row for each
        map.

    Raises:
        MissingExtraError: the `inspect` extra, or a library that an embedding needs, is not installed.
        AudioError: a WAV file is missing or changed, or an outside folder has no usable audio.
        FolderError: `out` holds other files that would be overwritten.
        BuilderError: an option is out of range, the SNR is not in the benchmark, or there are too few points to map.
    """
    require_extra("inspect", "inspect", "umap", "plotly")
    from toyadmos2_builder.reporting.maps.page import write_page

    sizes = [stacks] if isinstance(stacks, int) else sorted(set(stacks))
    _check_ranges(sizes, points, clips)
    benchmark = load(benchmark)
    rate, places = benchmark.spec.sample_rate, places_of(benchmark.manifest)
    mapped, rows = _rows_at(benchmark, snr)
    excerpts = benchmark_excerpts(benchmark, rows, places, clips, seed)
    if not excerpts:
        raise BuilderError(
            f"{benchmark.folder} has neither training clips nor labelled test clips to map. Import its tree with the "
            "training clips, or with --ground-truth."
        )
    if blind := blind_count(benchmark):
        log.warning("The maps leave out %s, for lack of labels.", counted(blind, "blind test clip"))
    outside = [one for folder in as_names(external) for one in external_excerpts(Path(folder), rate, clips, seed)]
    kinds = [spectral_features(name, rate) for name in as_names(features or (() if embeddings else "log-mel"))]
    kinds += [embedding_features(name, rate, [one.path for one in excerpts]) for name in as_names(embeddings)]
    if len({short(kind.name) for kind in kinds}) < len(kinds):
        raise BuilderError(f"Two of {listing(kind.name for kind in kinds)} have one name. Rename one of them.")
    mapper = _Mapper(places, outline(benchmark).levels, excerpts, outside, points, seed)
    folder = benchmark.folder / FOLDER if out is None else Path(out)
    with replacing(folder) as staging:
        log.info("UMAP compiles when it is first used, which can take a few minutes")
        fits = [fit for kind in kinds for fit in mapper.fits(kind, [1] if kind.one_per_clip else sizes)]
        pictures = write_page(staging, benchmark, fits, mapped, seed=seed, points=points, clips=clips)
        maps = zip(((fit, view) for fit in fits for view in fit.views), pictures, strict=True)
        table = [_measures_row(fit, view, mapped, picture) for (fit, view), picture in maps]
        write_csv(staging / MEASURES, _COLUMNS, table)
    measures = pd.DataFrame(table, columns=_COLUMNS).astype(dict.fromkeys(_NUMBERS, float))
    return Inspection(folder / PAGE, measures)


@dataclass(frozen=True)
class _Mapper:
    places: Sequence[Place]
    levels: Sequence[str]
    excerpts: Sequence[Snippet]
    outside: Sequence[Snippet]
    cap: int
    seed: int

    def fits(self, features: Features, stacks: Sequence[int]) -> list[Fit]:
        """For each stack, a fit of the whole benchmark and one of each machine. A lone machine's serves for both."""
        if self.outside and features.is_table:
            log.warning("The table %s has no outside audio, so its maps show none.", features.name)
        outside = () if features.is_table else self.outside
        external = self._draw("outside audio", outside, features, stacks, self.cap // _EXTERNAL_SHARE)
        cap = self.cap - max(map(len, external.values()))
        heard = {one.group.place for one in self.excerpts}
        machines = by_machine(place for place in self.places if place in heard)
        fits: dict[int, list[Fit]] = {stack: [] for stack in stacks}
        shares: dict[int, list[Points]] = {stack: [] for stack in stacks}
        for machine, places in machines.items():
            excerpts = [one for one in self.excerpts if one.group.place in places]
            for stack, own in self._draw(machine, excerpts, features, stacks, cap).items():
                if len(own) < MIN_POINTS:
                    raise BuilderError(
                        f"{short(machine)} gives {len(own)} points of {features.name} in stacks of {stack}, and a map "
                        f"needs {MIN_POINTS}. Try a smaller --stack, or more --clips or --points."
                    )
                shares[stack].append(own.at_most(max(1, cap // len(machines))))
                points = joined([own, external[stack]])
                fits[stack].append(self._fit(features, stack, points, machine_views(points, places, self.levels)))
        if len(machines) > 1:
            for stack in stacks:
                points = joined([*shares[stack], external[stack]])
                whole = benchmark_view(points, self.places, fits[stack])
                fits[stack].insert(0, self._fit(features, stack, points, [whole]))
        return [fit for stack in stacks for fit in fits[stack]]

    def _draw(
        self, name: str, excerpts: Sequence[Snippet], features: Features, stacks: Sequence[int], cap: int
    ) -> dict[int, Points]:
        with progress(f"Taking {short(features.name)} from the clips of {short(name)}", len(excerpts)) as done:
            return draw_points(excerpts, features, stacks, cap, self.seed, done)

    def _fit(self, features: Features, stack: int, points: Points, found: Iterable[View]) -> Fit:
        views = list(found)
        log.info("Fitting UMAP to %s, stacks of %d (%s points)", views[0].title, stack, f"{len(points):,}")
        return Fit(features.name, stack, project(points.vectors, self.seed), points.excerpts, points.seconds, views)


def _check_ranges(stacks: Sequence[int], points: int, clips: int) -> None:
    if not stacks or not 1 <= stacks[0] <= stacks[-1] <= MAX_STACK:
        raise BuilderError(
            f"The stacks are {list(stacks)}; expected numbers of frames from 1 to {MAX_STACK}, such as 5."
        )
    if not 100 <= points <= MAX_POINTS:
        raise BuilderError(f"points is {points:,}; expected 100 to {MAX_POINTS:,}. Leave it out for the default.")
    if clips < 1:
        raise BuilderError(f"clips is {clips}; expected 1 or more. Leave it out for the default.")


def _rows_at(benchmark: Benchmark, asked: GivenSnr) -> tuple[Snr, pd.DataFrame]:
    """The SNR to map, and its rows, without those that a partial download left out."""
    clips = benchmark.clips[benchmark.present]
    if clips.empty and (left_out := benchmark.left_out):
        raise BuilderError(f"{benchmark.folder}: {left_out.describe()}. Build it from the corpus, then inspect it.")
    snrs = snrs_of(clips["snr_db"])
    snr = choose_snrs(asked, snrs.unique(), benchmark.folder)[0]
    return snr, clips[snrs == snr]


def _measures_row(fit: Fit, view: View, snr: Snr, picture: str) -> list[object]:
    place = [*view.key, "", "", ""][:3]
    areas = view.measures.sep, view.measures.dsup
    values = [*(area.value if area else None for area in areas), view.measures.shift]
    ends = [end for area in areas for end in (area and area.interval) or (None, None)]
    values, ends = ([None if it is None else round(it, 4) for it in numbers] for numbers in (values, ends))
    shown = str(snr) if snr.db is None else snr.db
    return [fit.features, fit.stack, shown, view.scope, *place, *values, len(fit.positions), picture, *ends]
