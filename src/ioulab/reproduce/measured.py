"""What every protocol is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ioulab.config.cluster import Cluster

# What a figure is of (a model, a method of splitting or a loss), and the name of its score.
FigureKey = tuple[str, str]


@dataclass(frozen=True)
class Workspace:
    """Where a protocol runs, and the folder in which it keeps its results, if any."""

    cluster: Cluster
    folder: Path | None = None


@dataclass(frozen=True)
class Measured:
    values: Mapping[FigureKey, float | None]  # None where undefined
    # The standard deviation of a single run over seeds, for protocols that have seeds.
    deviations: Mapping[FigureKey, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()  # the pipeline's, which are shown only beside a mismatch
    plots: Mapping[str, str] = field(default_factory=dict)  # SVG by file name
    results_folders: Sequence[Path] = ()  # that `ioulab explain` opens
    # Takes a score's name and some models. Says which conventions give their published figures.
    explain: Callable[[str, Sequence[str]], list[str]] | None = None
