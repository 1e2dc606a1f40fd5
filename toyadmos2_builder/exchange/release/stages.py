"""The stages of a challenge, in the order of their release, and the zips that each one adds."""

from enum import StrEnum
from typing import NamedTuple

from toyadmos2_builder.task.words import Split

#: The ground truth's folder in its zip, and so in a download.
GROUND_TRUTH_FOLDER = "ground_truth"


class ReleaseStage(StrEnum):
    DEVELOPMENT = "development"
    ADDITIONAL_TRAINING = "additional-training"
    EVALUATION = "evaluation"
    GROUND_TRUTH = "ground-truth"

    @property
    def later(self) -> tuple["ReleaseStage", ...]:
        stages = tuple(ReleaseStage)
        return stages[stages.index(self) + 1 :]


STAGES = tuple(stage.value for stage in ReleaseStage)


class StageZip(NamedTuple):
    """One machine's share of one stage. The ground truth is of all machines, and names none."""

    stage: ReleaseStage
    machine: str = ""

    @classmethod
    def of(cls, machine: str, split: str, *, blind: bool) -> "StageZip":
        if not blind:
            return cls(ReleaseStage.DEVELOPMENT, machine)
        return cls(ReleaseStage.EVALUATION if split == Split.TEST else ReleaseStage.ADDITIONAL_TRAINING, machine)

    @property
    def name(self) -> str:
        return {
            ReleaseStage.DEVELOPMENT: f"dev_{self.machine}.zip",
            ReleaseStage.ADDITIONAL_TRAINING: f"eval_data_{self.machine}_train.zip",
            ReleaseStage.EVALUATION: f"eval_data_{self.machine}_test.zip",
            ReleaseStage.GROUND_TRUTH: f"{GROUND_TRUTH_FOLDER}.zip",
        }[self.stage]
