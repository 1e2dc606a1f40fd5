"""Rendering against the floor, a plain script and lhotse, as whole commands on the same clips and cores."""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.drone import DATA
from benchmarks.recordings import training_corpus, write_shuffled, write_sound
from benchmarks.timing import BUILD, run
from toyadmos2_builder import dry_run

ALS = DATA / "als/als_00_2ch48k16b.mp4"
#: The plain script takes most of a second a clip, so it is timed on two small samples, and the slope is scaled up.
PLAIN_GROUPS = (1, 8)


def compare(name, write, suffix, folder, clips, repeats):
    corpus, out, jobs = folder / name, folder / "out", folder / "jobs.json"
    spec = training_corpus(corpus, write, suffix, clips, noises=clips // 2)
    by_noise = defaultdict(list)
    for clip in dry_run(spec, corpus).clips:
        by_noise[str(corpus / clip.noises[0].excerpt.recordings[0])].append(str(corpus / clip.signal.recordings[0]))
    groups = list(by_noise.items())

    def rival(way, some=groups):
        jobs.write_text(json.dumps(some))
        seconds = run("-m", "benchmarks.rivals", way, jobs, out).seconds
        assert len(list(out.rglob("*.wav"))) == 4 * sum(len(paths) for _, paths in some)
        shutil.rmtree(out)
        return seconds

    def build(*more, cache):
        return run(*BUILD, spec, "--corpus", corpus, "--out", out, "--no-score", "--no-report", *more, cache=cache)

    floors, builds = [], []
    for repeat in range(repeats):
        shutil.rmtree(out, ignore_errors=True)
        floors.append(rival("floor"))
        builds.append(build(cache=(cache := folder / f"cache-{name}-{repeat}")))
    unchanged = build(cache=cache).seconds
    added = build("--set", "mix.snr_db=[clean, 6, 0, -6, 12]", cache=cache).seconds if name == "WAV" else None
    shutil.rmtree(out)
    ours, floor = median(each.seconds for each in builds), median(floors)
    few, more = (rival("plain", groups[:count]) for count in PLAIN_GROUPS)
    plain = (more - few) / sum(len(paths) for _, paths in groups[slice(*PLAIN_GROUPS)]) * clips

    print(f"{name}: {clips:,} clips at 4 SNRs, {len(groups):,} noise files; median of {repeats}")
    print(f"  build {ours:.1f} s, floor {floor:.1f} s: {ours / floor:.2f} x the floor")
    print(f"  plain script, scaled up: {plain:.0f} s, {plain / ours:.0f} x the build")
    print(f"  unchanged build {unchanged:.1f} s: {unchanged / ours:.2f} x the build")
    if added is not None:
        print(f"  one more SNR {added:.1f} s: {added / ours:.2f} x the build")
        lhotse = rival("lhotse")
        print(f"  lhotse {lhotse:.1f} s: {lhotse / ours:.1f} x the build")
    print(f"  peak memory of a process: {max(each.peak_mb for each in builds):.0f} MB", flush=True)
    shutil.rmtree(corpus)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3, help="of WAV; the slower codecs run once")
    parser.add_argument("--als", type=Path, default=ALS, help="MPEG-4's ALS conformance stream 00")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, suffix in (("WAV", ".wav"), ("ALAC", ".mp4")):
            compare(name, write_sound, suffix, folder, options.clips, options.repeats if name == "WAV" else 1)
        if options.als.is_file():
            compare("ALS", partial(write_shuffled, options.als), ".mp4", folder, options.clips, 1)
        else:
            print(f"ALS: skipped, because {options.als} does not exist")


if __name__ == "__main__":
    main(None)
