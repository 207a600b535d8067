"""How well each predicted id fits each true one, for DAVIS's unsupervised task."""

import itertools
from typing import NamedTuple, Self

import numpy as np

from ioulab.array_types import Flags
from ioulab.counting.intervals import aligned
from ioulab.counting.runs import VOID
from ioulab.counting.surfaces.outlines import SurfacePoints
from ioulab.counting.tables import Rows
from ioulab.errors import input_error
from ioulab.limits import MAX_PROPOSALS
from ioulab.measures.contours import Contours, contour_of, match_contours
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup

NOTHING = 0  # the background's id, whose rows stand for any id that a frame lacks
COLUMNS_BY_SUPPORT = {
    "mask": ("intersection", "truth_area", "prediction_area"),
    "contour": Contours.overlap_columns,
}


class _Region(NamedTuple):
    id: int
    runs: Flags  # which of the pair's aligned runs it covers
    contour: SurfacePoints


class Proposals(Measure):
    """A row for every pair of an object and a proposal that a frame has, in that order."""

    name = "proposals"
    version = 1
    option = "--proposals"

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        if not setup.dataset.proposals:
            return None
        if setup.dimensions != {2} or setup.space.background != NOTHING:
            raise input_error(
                setup.dataset.truth.path,
                f"does not suit {cls.option}, which takes 2-D frames with the background first",
                "save each frame as its own image, with 0 for the background.",
            )
        return cls(setup.space)

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        truth, prediction = aligned(*self.read_classes(pair, start, stop))
        lengths, is_labelled = truth.lengths, truth.values != VOID
        sides = []
        for values in (truth.values, prediction.values):
            # A proposal that lies wholly on void keeps its row, since it enlarges the pool.
            ids = np.unique(values[(values > NOTHING) & (values <= MAX_PROPOSALS)]).tolist()
            masks = {NOTHING: np.zeros_like(is_labelled)}
            masks |= {id_: (values == id_) & is_labelled for id_ in ids}
            sides.append([_Region(i, m, contour_of(truth.relabelled(m))) for i, m in masks.items()])
        rows = []
        for true, proposed in itertools.product(*sides):
            areas = (
                lengths[runs].sum()
                for runs in (true.runs & proposed.runs, true.runs, proposed.runs)
            )
            matched = match_contours(true.contour, proposed.contour, pair.shape)
            rows.append([true.id, proposed.id, *areas, *matched])
        names = ("object", "proposal", *itertools.chain(*COLUMNS_BY_SUPPORT.values()))
        return dict(zip(names, np.array(rows, np.int64).T.copy(), strict=True))
