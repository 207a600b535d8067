"""What counting a model hands to the stages that score and report it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ioulab.conventions.scorer import Scorer
from ioulab.document import MissingAs
from ioulab.tasks.inspector import Inspector


@dataclass(frozen=True)
class Counted:
    """One model, counted against the truth."""

    scorer: Scorer
    class_names: Sequence[str]
    class_colours: Sequence[tuple[int, int, int]] | None
    truth_digest: str
    prediction_digest: str
    missing: int = 0  # truths without a prediction
    resized: int = 0
    warnings: Sequence[str] = ()
    inspector: Inspector | None = None
    is_in_natural_order: bool = False  # of the scorer's samples, so that nobody sorts them again
    missing_as: MissingAs | None = None
