"""The leaderboard's content, shared by its page, its CSV and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from ioulab.conventions.standings import rank_across
from ioulab.document import Challenge, Standing
from ioulab.report.findings import Findings
from ioulab.report.sections.history import History


@dataclass(frozen=True)
class DatasetResults:
    """One dataset of the config. `document` is None if it has never been scored."""

    name: str
    report: str  # the address of its report, from the output folder
    document: Mapping[str, Any] | None
    history: History = ()
    # For each series of checkpoints, the step of each model.
    checkpoints: Mapping[str, Mapping[str, float]] | None = None
    is_current: bool = True  # False if the last refresh could not score it


@dataclass(frozen=True)
class BoardEntry:
    """One model on one dataset, under its headline score."""

    score: float | None
    interval: Sequence[float] | None
    samples: int
    missing: int


class DatasetColumn:
    """A dataset that has results."""

    def __init__(self, results: DatasetResults) -> None:
        assert results.document
        self.name, self.results, self.findings = results.name, results, Findings(results.document)
        self.headline = self.findings.headline
        self.description: Mapping[str, Any] = results.document["descriptions"].get(
            self.headline, {}
        )
        self.entries = {
            model: BoardEntry(
                self.findings.value(model, self.headline),
                self.findings.interval(model, self.headline),
                scored["samples"],
                scored["missing"],
            )
            for model, scored in self.findings.models.items()
        }
        self.failed = list(results.document.get("failed_models", ()))

    @property
    def label(self) -> str:
        """The headline as the dataset's report shows it, such as 'mIoU (dataset)'."""
        return self.findings.label(self.headline)

    @property
    def higher_is_better(self) -> bool:
        return bool(self.description.get("higher_is_better", True))

    @property
    def challenge(self) -> Challenge:
        """The dataset's ranking. Where none is stored, as for one model, the headline gives it."""
        document = self.findings.document
        if document.get("challenge"):
            return cast(Challenge, document["challenge"])
        ranks = {m: self.findings.rank(m, self.headline) or len(self.entries) for m in self.entries}
        standings: dict[str, Standing] = {
            model: {"rank": rank, "mean_rank": rank, "by_score": {}, "distribution": None}
            for model, rank in ranks.items()
        }
        # A single model comes first in every resample.
        resampled = [[document["uncertainty"]["resamples"], 1]] if len(ranks) == 1 else []
        scheme = "aggregate-then-rank"
        return Challenge(
            scores=[self.headline],
            scheme=scheme,
            standings={scheme: standings},
            resampled=resampled,
        )

    @cached_property
    def curves(self) -> dict[str, list[tuple[float, str]]]:
        """The steps and models of each series that has several, in the order of training."""
        series = {
            name: sorted((step, model) for model, step in steps.items() if model in self.entries)
            for name, steps in (self.results.checkpoints or {}).items()
        }
        return {name: points for name, points in series.items() if len(points) > 1}


@dataclass(frozen=True)
class Board:
    columns: Sequence[DatasetColumn]
    standings: Mapping[str, Standing]  # the best model first
    unscored: Sequence[str]  # datasets


def make_board(datasets: Sequence[DatasetResults]) -> Board:
    columns = [DatasetColumn(dataset) for dataset in datasets if dataset.document]
    unscored = [dataset.name for dataset in datasets if not dataset.document]
    return Board(columns, rank_across({c.name: c.challenge for c in columns}), unscored)
