"""The stages of a challenge, in the order of their release, and the zips that each one adds."""

from enum import StrEnum
from typing import NamedTuple

from toyadmos2_builder.task.words import Split

#: The ground truth's folder in its zip, and so in a download.
GROUND_TRUTH_FOLDER = "ground_truth"


class Stage(StrEnum):
    DEVELOPMENT = "development"
    ADDITIONAL_TRAINING = "additional-training"
    EVALUATION = "evaluation"
    GROUND_TRUTH = "ground-truth"

    @property
    def later(self) -> tuple["Stage", ...]:
        stages = tuple(Stage)
        return stages[stages.index(self) + 1 :]


STAGES = tuple(stage.value for stage in Stage)


class StageZip(NamedTuple):
    """One machine's share of one stage. The ground truth is of all machines, and names none."""

    stage: Stage
    machine: str = ""

    @classmethod
    def of(cls, machine: str, split: str, *, blind: bool) -> "StageZip":
        if not blind:
            return cls(Stage.DEVELOPMENT, machine)
        return cls(Stage.EVALUATION if split == Split.TEST else Stage.ADDITIONAL_TRAINING, machine)

    @property
    def name(self) -> str:
        return {
            Stage.DEVELOPMENT: f"dev_{self.machine}.zip",
            Stage.ADDITIONAL_TRAINING: f"eval_data_{self.machine}_train.zip",
            Stage.EVALUATION: f"eval_data_{self.machine}_test.zip",
            Stage.GROUND_TRUTH: f"{GROUND_TRUTH_FOLDER}.zip",
        }[self.stage]
