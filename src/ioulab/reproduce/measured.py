"""What every protocol hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ioulab.config.claim import Printed

# A figure goes by its model, or the like, and by its score.
Key = tuple[str, str]


@dataclass(frozen=True)
class Measured:
    values: Mapping[Key, float | None]  # None where undefined
    deviations: Mapping[Key, float] = field(default_factory=dict)  # of one run, over seeds
    notes: Sequence[str] = ()
    plots: Mapping[str, str] = field(default_factory=dict)  # SVG by file name
    # From a model, a score and its published figure to lines on the conventions that give it.
    explain: Callable[[str, str, Printed], list[str]] | None = None
