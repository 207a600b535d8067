"""What kind of number a score is. Intervals, rankings and gates ask this, and assume nothing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    unit: str
    lowest: float
    highest: float
    higher_is_better: bool

    def merit(self, value: float) -> float:
        """A score, or a difference of two, signed so that more is better."""
        return value if self.higher_is_better else -value


FRACTION = Scale("fraction", 0, 1, higher_is_better=True)
SIGNED_FRACTION = Scale("fraction", -1, 1, higher_is_better=True)
