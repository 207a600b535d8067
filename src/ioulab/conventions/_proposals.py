"""DAVIS's unsupervised task, in which each object of a video is matched with one proposal.

A video may span batches, so a first pass adds up how well every proposal fits every object. With
the matches known, each frame has an ordinary tally.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Indices
from ioulab.config.conventions import Convention
from ioulab.conventions._means import ratios
from ioulab.conventions._pixels import Tally
from ioulab.conventions.reduction import Totals
from ioulab.conventions.sequences import GroupContext
from ioulab.counting.cells import Cells
from ioulab.counting.tables import Rows, SampleTable
from ioulab.limits import MAX_PROPOSALS
from ioulab.measures.cases import Tables
from ioulab.measures.proposals import COLUMNS_BY_SUPPORT, NOTHING, Proposals

_UNITS_IN_ONE = 2**36  # scores are added as whole numbers, whose sum does not depend on the order
_J_AND_F = (Convention(), Convention(measure="dice", support="contour"))
_EVERY_PROPOSAL = np.arange(1, MAX_PROPOSALS + 1)


@dataclass(frozen=True, eq=False)
class _Fit:
    """What some frames of one video say about its objects and proposals."""

    objects: int
    proposals: int
    gains: Indices  # J + F summed over the frames, by object and proposal

    def __add__(self, other: "_Fit") -> "_Fit":
        objects, proposals = max(self.objects, other.objects), max(self.proposals, other.proposals)
        return _Fit(objects, proposals, self.gains + other.gains)

    def best_proposals(self) -> Indices:
        """With too few proposals, empty ones make up the number."""
        from scipy.optimize import linear_sum_assignment

        gains = self.gains[: self.objects, : max(self.objects, self.proposals)]
        proposal, matched_object = linear_sum_assignment(-gains.T)
        return proposal[np.argsort(matched_object)] + 1


class _Frame(NamedTuple):
    sample: int
    group: int
    rows: Rows

    def counts(self, support: str, objects: Indices, proposals: Indices) -> list[Indices]:
        """The columns of a tally for those pairs, whose two sides are broadcast together."""
        true, predicted = np.unique(self.rows["object"]), np.unique(self.rows["proposal"])
        row = _place_among(true, objects) * len(predicted) + _place_among(predicted, proposals)
        return [self.rows[column][row] for column in COLUMNS_BY_SUPPORT[support]]


def _place_among(present: Indices, ids: Indices) -> Indices:
    return np.searchsorted(present, np.where(np.isin(ids, present), ids, NOTHING))


def _frames(table: SampleTable, context: GroupContext) -> Iterator[_Frame]:
    return (_Frame(at, group, table.rows(at)) for at, group in enumerate(context.group.tolist()))


def fit_proposals(most_objects: int, context: GroupContext, load: Callable[[], Tables]) -> Totals:
    """One batch's part of the first pass, by group."""
    table, fits = load()[Proposals.name], Totals()
    known_objects = context.greatest_in_first(table.sample_of_row, table["object"])
    objects = np.arange(1, most_objects + 1)[:, None]
    for frame in _frames(table, context):
        scores = (ratios(r, frame.counts(r.support, objects, _EVERY_PROPOSAL)) for r in _J_AND_F)
        gains = np.sum([score.mean(absent=1).total for score in scores], axis=0)
        fit = _Fit(
            max(int(known_objects[frame.sample]), 0),
            int(frame.rows["proposal"].max()),
            np.rint(gains * _UNITS_IN_ONE).astype(np.int64),
        )
        fits[frame.group] = fits[frame.group] + fit if frame.group in fits else fit
    return fits


def matched_tally(table: SampleTable, context: GroupContext, support: str, labels: int) -> Tally:
    """The counts of each object against the proposal that it is matched with."""
    parts = []
    for frame in _frames(table, context):
        proposals = context.proposals[frame.group]
        objects = np.arange(1, len(proposals) + 1)
        sample = np.full(len(objects), frame.sample)
        parts.append([sample, objects, *frame.counts(support, objects, proposals)])
    sample, label, *columns = map(np.concatenate, zip(*parts, strict=True))
    return Tally(Cells(sample, label, labels), tuple(columns), np.ones(len(table), bool))
