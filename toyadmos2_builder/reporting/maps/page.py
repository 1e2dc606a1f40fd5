"""Write the interactive page, its sounds and its PNGs. The page carries plotly.js, and names the files beside it."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from plotly.offline import get_plotlyjs

from toyadmos2_builder.base.files import safe_name, write_text
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.reporting.maps.excerpts import LEAD_SECONDS, TAIL_SECONDS, Snippet
from toyadmos2_builder.reporting.maps.folder import MAPS, PAGE, SOUNDS
from toyadmos2_builder.reporting.maps.picture import draw_map
from toyadmos2_builder.reporting.maps.views import SHADOWS, Fit, View
from toyadmos2_builder.reporting.pages import asset, render, short
from toyadmos2_builder.task.snr import Snr

_KINDS = {"normal": "normal test", "anomaly": "anomalous test", **SHADOWS}


def write_page(folder: Path, benchmark: Benchmark, fits: Sequence[Fit], snr: Snr, **settings: int) -> list[str]:
    """Write everything but the measures. Gives the PNGs' relative paths, in the order of the fits' views."""
    excerpts = list(dict.fromkeys(excerpt for fit in fits for excerpt in fit.excerpts))
    numbers = {excerpt: number for number, excerpt in enumerate(excerpts)}
    (folder / SOUNDS).mkdir()
    clips = [_clip(folder, number, excerpt, benchmark.spec.sample_rate) for excerpt, number in numbers.items()]
    pictures: list[str] = []
    layouts = []
    with progress("Drawing maps", sum(len(fit.views) for fit in fits)) as done:
        for fit in fits:
            views = []
            for view in fit.views:
                name = safe_name("-".join(view.key) or view.scope)
                pictures.append(f"{MAPS}/{len(pictures) + 1:02}-{safe_name(fit.features)}-stack{fit.stack}-{name}.png")
                draw_map(folder / pictures[-1], fit, view, snr.title)
                views.append(_view(view, pictures[-1]))
                done(1)
            x, y = fit.positions.astype(float).round(3).T.tolist()
            owners = [numbers[excerpt] for excerpt in fit.excerpts]
            seconds = fit.seconds.round(3).tolist()
            layouts.append({"title": fit.title, "x": x, "y": y, "clips": owners, "seconds": seconds, "views": views})
    page = render(
        "inspect.html",
        style=asset("base.css", "inspect.css"),
        plotly=get_plotlyjs(),
        script=asset("inspect.js"),
        data={"clips": clips, "fits": layouts, "lead": LEAD_SECONDS, "tail": TAIL_SECONDS},
        spec=benchmark.spec,
        manifest=benchmark.manifest,
        snr=snr,
        **settings,
    )
    write_text(folder / PAGE, page)
    return pictures


def _clip(folder: Path, number: int, excerpt: Snippet, rate: int) -> dict[str, Any]:
    sound, starts_at = excerpt.sound(rate)
    file = f"{SOUNDS}/{number:05}.wav"
    (folder / file).write_bytes(sound)
    kind, place, outside = excerpt.group
    about = [short(place.machine), place.title] if place else [short(outside)]
    about += [_KINDS[kind], *([f"damage {short(excerpt.damage, 24)}"] if excerpt.damage else [])]
    name = short(excerpt.path.rpartition("/")[2] if place else excerpt.path, 120)
    return {"name": name, "about": " · ".join(about), "sound": file, "start": starts_at}


def _view(view: View, picture: str) -> dict[str, Any]:
    layers = [
        {
            **layer._asdict(),
            "name": layer.label,
            "shadow": layer.kind in SHADOWS,
            "points": layer.points.tolist(),
        }
        for layer in view.layers
    ]
    return {
        "name": PurePosixPath(picture).stem,
        "title": view.title,
        "scope": view.scope,
        "picture": picture,
        "layers": layers,
        "measures": list(view.measures.in_words().values()),
    }
