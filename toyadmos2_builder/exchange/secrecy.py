"""A forgotten option must give nothing away: neither what the spec's challenge hides, nor what was withheld before."""

from collections.abc import Collection
from dataclasses import dataclass

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.dcase.tree import EVALUATION
from toyadmos2_builder.exchange.release.challenge import ChallengeOptions
from toyadmos2_builder.exchange.release.index import ReleaseError
from toyadmos2_builder.exchange.release.stages import STAGES, ReleaseStage
from toyadmos2_builder.task.columns import TREE_PATH
from toyadmos2_builder.task.words import UNKNOWN, Split

#: As the split to withhold: release all, although something was withheld before or the spec's challenge hides it.
NOTHING = "nothing"


@dataclass(frozen=True)
class Secrecy:
    """What a call to `publish` asks to keep back. Each check raises `ReleaseError`."""

    manifest: Manifest
    withhold: str | None
    options: ChallengeOptions | None

    def check_challenge(self) -> None:
        """A benchmark's own release has its manifest, with every label and attribute."""
        challenge = self.manifest.spec.challenge
        if self.options or self.withhold == NOTHING:
            return
        if revealed := self._revealed():
            raise ReleaseError(
                f"The blind clips of {listing(revealed)} were imported with their ground truth, which this release's "
                f"manifest would give away. If that is public, give --withhold {NOTHING}. If not, import the tree "
                "without --ground-truth, or release it as a challenge with --layout."
            )
        has_test = Split.TEST not in (self.withhold, *self.manifest.withheld)
        hidden = {"test labels": challenge.evaluation if has_test else (), "attributes": challenge.hide_attributes}
        if told := [f"the {kind} of {listing(machines)}" for kind, machines in hidden.items() if machines]:
            raise ReleaseError(
                f"The spec's challenge hides {' and '.join(told)}, which this release's manifest would give away. "
                "Release the challenge's stages with --layout, as in --layout dcase2025. Once the challenge is over, "
                f"--withhold {NOTHING} releases the whole benchmark."
            )

    def _revealed(self) -> list[str]:
        """The machines whose clips were published blind, and have labels here."""
        if not self.manifest.is_imported:
            return []
        clips = self.manifest.frame
        tests = clips[(clips["split"] == Split.TEST) & (clips["label"] != UNKNOWN)]
        return sorted(set(tests["machine"][tests[TREE_PATH].str.startswith(EVALUATION)]))

    def check_attributes(self, before: Collection[str]) -> None:
        """Compare with the attributes that an earlier upload of a challenge chose."""
        if before and self.withhold != NOTHING and not (self.options and self.options.attribute):
            raise ReleaseError(
                f"The last upload gave only the attributes {listing(before)}, and this one would give all. "
                f"Name them again with --layout and --attribute, or give --withhold {NOTHING}."
            )

    def check_earlier(self, before: Collection[str], blind: Collection[str] = ()) -> None:
        """Compare with an earlier upload: the splits and stages that it withheld, and the machines that were blind."""
        if self.withhold == NOTHING:
            return
        stages = [stage for stage in STAGES if stage in before]
        if splits := set(before).difference(STAGES, [self.withhold], self.manifest.withheld):
            split = listing(sorted(splits))
            keep = f"Give --withhold {split}" + (", and no --layout," if self.options else "")
            raise ReleaseError(
                f"The last upload withheld the {split} split, and this one would give it away. "
                f"{keep} to keep it back, or --withhold {NOTHING} to release it."
            )
        if not stages:
            return
        if self.options is None:
            raise ReleaseError(
                f"The last upload was a challenge without its {stages[0]} stage, and this one would give that away. "
                f"Give --layout as then, or --withhold {NOTHING} to release the whole benchmark."
            )
        if self.options.stage is None and stages[0] != ReleaseStage.GROUND_TRUTH:
            raise ReleaseError(
                f"The last upload withheld the {stages[0]} stage, and this one would give it away. Name the last stage "
                f"to release with --stage: {STAGES[STAGES.index(stages[0]) - 1]} as before, or a later one."
            )
        spec = self.manifest.spec
        opened = set(blind).intersection(spec.machines).difference(spec.challenge.evaluation)
        if opened or not (spec.challenge.evaluation or self.manifest.is_imported):
            raise ReleaseError(
                f"The last upload kept back the test labels of {listing(sorted(opened)) or 'its evaluation machines'}, "
                "and this one would give them away. Put them under challenge.evaluation and build again, or give "
                f"--withhold {NOTHING} to release them."
            )
