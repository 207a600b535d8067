"""The simplest scorer there is, whose every figure can be worked out by hand."""

import numpy as np

from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.reduction import Shards
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.scorer import Description, Observation, SampleFigures, Score, Scorer
from ioulab.conventions.summary import Entrant, Evaluation, summarise
from ioulab.counting.tables import SampleTable
from ioulab.ordering import natural_key
from ioulab.scales import FRACTION


class RatioScorer(Scorer):
    """One intersection and one union for each sample."""

    def __init__(self, intersections, unions=None, ids=None, warnings=(), scale=FRACTION):
        self.intersections = np.asarray(intersections, float)
        self.unions = np.ones(len(intersections)) if unions is None else np.asarray(unions, float)
        super().__init__(list(ids or (f"s{i}" for i in range(len(intersections)))))
        self.notes, self.scale = warnings, scale

    def descriptions(self):
        return {
            "pooled": Description("the pooled IoU", "Σi / Σu", scale=self.scale),
            "mean": Description("the mean IoU of the samples", "mean(i / u)", scale=self.scale),
            "by-object": Description("the mean IoU of the objects", "mean(i / u)"),
            "dice": Description("the pooled Dice", "2Σi / (Σi + Σu)", is_convention=False),
        }

    def _reduce(self, weightings, observes):
        values = [self._weighed(weighting.weights()) for weighting in weightings]
        scores = {name: Score(float(own[0])) for name, own in values[0].items()}
        scores["by-object"] = Score(np.nan, not_applicable="it needs instance ids")
        (batch,) = Shards.held({"": SampleTable(np.zeros(len(self.unions) + 1), {})}).batches()
        figures = SampleFigures.of(batch, {"iou": self._ious}, self.scale)
        return values, Observation(scores, figures, {}, self.notes) if observes else None

    def _weighed(self, weights):
        def total(values):
            return np.einsum("rs,s->r", weights, values, dtype=float)

        intersection, union = total(self.intersections), total(self.unions)
        with np.errstate(invalid="ignore"):
            return {
                "pooled": intersection / union,
                "mean": total(np.nan_to_num(self._ious)) / total(self.unions > 0),
                "dice": 2 * intersection / (intersection + union),
            }

    @property
    def _ious(self):
        with np.errstate(invalid="ignore"):
            return self.intersections / self.unions

    in_memory = axis_space = None


def roster_of(scorers, groups=None, groups_declared=False, folds=None, slices=None):
    """Groups, and each split and slice column, are given as {sample id: name}."""
    ids = sorted({sample for scorer in scorers for sample in scorer.sample_ids}, key=natural_key)

    def partitions(named):
        return {name: Partition.of([*map(own.get, ids)]) for name, own in (named or {}).items()}

    by_group = Partition.of([(groups or {}).get(sample, "") for sample in ids])
    return Roster(ids, by_group, groups_declared, partitions(folds), partitions(slices))


def summarised(scorers, **options):
    dividing = {"groups", "groups_declared", "folds", "slices"} & options.keys()
    roster = roster_of(scorers.values(), **{key: options.pop(key) for key in dividing})
    defaults = {"task": "semantic", "class_names": ["thing"], "uncertainty": Uncertainty()}
    entrants = {model: Entrant(scorer) for model, scorer in scorers.items()}
    return summarise(entrants, roster, Evaluation(**defaults | options))
