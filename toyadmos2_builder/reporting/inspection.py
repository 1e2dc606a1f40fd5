"""`inspect`: UMAP maps of a benchmark, after Fernandez and Plumbley, with SEP, DSUP and the size of each shift."""

from collections.abc import Iterator, Sequence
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
from toyadmos2_builder.reporting.maps.views import Fit, Measures, View, benchmark_view, machine_views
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
_COLUMNS = ("features", "stack", "snr", "scope", *PLACE, *Measures._fields, "points", "png")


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
    """Map the whole benchmark, each machine, and each section and domain; write PNGs, a page and the numbers.

    Args:
        benchmark: a benchmark folder with its WAVs. It needs no results.
        out: the folder to write; by default `inspect` in the benchmark's.
        features: `log-mel`, `log-stft` or both. Without these or `embeddings`, log-mel.
        embeddings: Hugging Face audio encoders, or tables of your own.
        stacks: how many consecutive frames make a point. A table with a row per clip always has 1.
        snr: `clean` or a number; by default the cleanest whose WAVs are here.
        external: folders of outside audio, to lie under every map.
        points: the most points in one UMAP fit.
        clips: the most clips from each domain's training, normal and anomalous clips, and from each outside folder.
        seed: decides the sample and the layout.

    Raises:
        MissingExtraError: the `inspect` extra, or what an embedding needs, is not installed.
        AudioError: a WAV is missing or changed, or an outside folder has no usable audio.
        FolderError: `out` has files of someone else's where ours would go.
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
    measures = pd.DataFrame(table, columns=_COLUMNS).astype(dict.fromkeys(("sep", "dsup", "shift"), float))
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
                fits[stack].insert(0, self._fit(features, stack, points, iter([benchmark_view(points, self.places)])))
        return [fit for stack in stacks for fit in fits[stack]]

    def _draw(
        self, name: str, excerpts: Sequence[Snippet], features: Features, stacks: Sequence[int], cap: int
    ) -> dict[int, Points]:
        with progress(f"Taking {short(features.name)} from the clips of {short(name)}", len(excerpts)) as done:
            return draw_points(excerpts, features, stacks, cap, self.seed, done)

    def _fit(self, features: Features, stack: int, points: Points, found: Iterator[View]) -> Fit:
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
    numbers = [None if number is None else round(number, 4) for number in view.measures]
    shown = str(snr) if snr.db is None else snr.db
    return [fit.features, fit.stack, shown, view.scope, *place, *numbers, len(fit.positions), picture]
