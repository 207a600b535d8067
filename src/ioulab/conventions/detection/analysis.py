"""What is worked out about a detector besides its conventions, and under which matching."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ioulab.conventions.detection import tide
from ioulab.conventions.detection.confidence import CALIBRATION, CALIBRATION_ERROR, ScoreRange
from ioulab.conventions.detection.presets import ObjectConvention, Traits, why_not
from ioulab.conventions.scorer import Description
from ioulab.counting.matching.axes import Matching


@dataclass(frozen=True)
class Analysis:
    """The default asks for nothing."""

    # The convention whose matches are drawn and tabulated, and its matching at IoU 0.5.
    convention: str = ""
    matching: Matching | None = None
    scores: ScoreRange | None = None  # None unless that convention ranks real confidences
    diagnosed: Matching | None = None  # the matching whose errors are told apart
    has_costs: bool = False  # whether there is an AP for those errors to lower

    @classmethod
    def of(
        cls,
        conventions: Mapping[str, ObjectConvention],
        traits: Traits,
        scores: ScoreRange,
        *,
        errors: bool,
    ) -> "Analysis":
        usable = {n: c for n, c in conventions.items() if not why_not(c, traits)}
        name, convention = next(iter(usable.items()))
        matching = replace(convention.matching, thresholds=convention.thresholds[:1])
        is_ranked = convention.statistic == "ap"
        # TIDE limits an image's detections of all classes together.
        diagnosed = replace(matching, limit_per="image", equal_overlaps="first")
        return cls(
            f"{name}50" if is_ranked and len(convention.thresholds) > 1 else name,
            matching,
            scores if is_ranked and traits.has_scores else None,
            diagnosed if errors else None,
            has_costs=errors and is_ranked,
        )

    @property
    def has_probabilities(self) -> bool:
        return self.scores == ScoreRange()

    @property
    def descriptions(self) -> dict[str, Description]:
        """The scores that it adds."""
        calibration = {CALIBRATION_ERROR: CALIBRATION} if self.has_probabilities else {}
        return calibration | (tide.DESCRIPTIONS if self.has_costs else {})
