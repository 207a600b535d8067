"""Each watched model's best scores and number of predictions, since it was last accepted.

A baseline moves with every run that passes, and is compared only on unchanged samples. It
therefore misses a drop that comes in small steps, or with new data. A record catches both.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from ioulab.digests import digest_json
from ioulab.job.job import Job
from ioulab.nightly.baselines import settings_digest
from ioulab.tasks.counted import Counted


@dataclass(frozen=True)
class Best:
    score: float
    time: str
    terms: str  # equal for scores on the same truth and samples, under the same settings


@dataclass(frozen=True)
class Record:
    best: Mapping[str, Best] = field(default_factory=dict)  # by convention
    predicted: int = 0
    missing: int = 0

    @classmethod
    def of_run(
        cls, job: Job, model: str, counted: Counted, names: Iterable[str], time: str
    ) -> Self:
        """The record of just this run, for the scores with those names."""
        samples, scores = len(counted.scorer.sample_ids), counted.scorer.scores()
        terms = digest_json([counted.truth_digest, samples, settings_digest(job, model)])
        # A detector that finds nothing in an image has lost no prediction.
        missing = 0 if counted.missing_as == "no detections" else counted.missing
        predicted = samples if counted.missing_as == "left out" else samples - missing
        best = {name: Best(float(scores[name].value), time, terms) for name in names}
        return cls(best, predicted, missing)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        best = {name: Best(**values) for name, values in fields["best"].items()}
        return cls(**{**fields, "best": best})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def predictions_lost(self, now: "Record") -> int:
        """A lower bound, since a new truth with no prediction or a removed truth is no loss."""
        return max(0, min(now.missing - self.missing, self.predicted - now.predicted))

    def followed_by(self, now: "Record", counted: Counted) -> "Record":
        """The record after that run. On a tie, a score on newer data or settings is kept."""
        best, described = dict(self.best), counted.scorer.descriptions()
        for name, today in now.best.items():
            before = best.get(name)
            gain = described[name].scale.merit(today.score - before.score) if before else 1
            if gain > 0 or (gain == 0 and today.terms != best[name].terms):
                best[name] = today
        return Record(best, now.predicted, now.missing)
