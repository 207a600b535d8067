"""What a score means, and its unit, bounds and direction, which rankings and gates go by."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Scale:
    unit: str
    lowest: float
    highest: float
    higher_is_better: bool

    @classmethod
    def of_error(cls, unit: str) -> Self:
        """For a distance or a count of mistakes: 0 is perfect, and there is no worst."""
        return cls(unit, 0, math.inf, higher_is_better=False)

    def merit(self, value: Any) -> Any:
        """A score, a difference of two or an array of either, signed so that more is better."""
        return value if self.higher_is_better else -value


FRACTION = Scale("fraction", 0, 1, higher_is_better=True)
ERROR_FRACTION = Scale("fraction", 0, 1, higher_is_better=False)
SIGNED_FRACTION = Scale("fraction", -1, 1, higher_is_better=True)


@dataclass(frozen=True)
class Description:
    """What a named score means, for listings and reports."""

    summary: str  # a phrase that completes "The score is ...", fit for a methods section
    formula: str
    axes: Mapping[str, Any] = field(default_factory=dict)
    tool: str | None = None  # the tool and version whose rule this is
    is_convention: bool = True  # False for the figures shown beside them, such as Dice
    scale: Scale = FRACTION
    # Figures with the same quantity, such as "Dice" or "HD95", are rival definitions of it.
    quantity: str | None = None
