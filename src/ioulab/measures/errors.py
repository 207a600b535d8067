"""What kind of error each wrong pixel is, and each kind's share of the union."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ioulab.array_types import Flags, Indices
from ioulab.counting import error_kinds
from ioulab.counting.cells import Cells, add_up
from ioulab.counting.error_kinds import NO_ERROR, SMALL_SEGMENT, count_errors, error_width
from ioulab.counting.tables import Rows, SampleTable
from ioulab.counting.tiles import summed_by
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.error_causes import CAUSES, CauseRule, background_of
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.scales import ERROR_FRACTION, Description

_KINDS = {
    "boundary": (error_kinds.BOUNDARY,),
    "extent": (error_kinds.EXTENT,),
    "segment": (SMALL_SEGMENT, error_kinds.LARGE_SEGMENT),
}
_MEANINGS = {
    "boundary": "in a narrow band between its true positives and its true negatives",
    "extent": "beyond that band, in regions that are partly right",
    "segment": "in regions that are wholly missed or wholly false",
}
# The column with the class that each of a pixel's two errors counts against.
_CLASS_OF = {"missed": "truth", "false": "prediction"}
_KEYS = ("truth", "prediction", "missed", "false")


class Errors(Measure):
    name = "errors"
    version = 1
    option = "--errors"

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        return cls(setup.space, setup.dataset.error_width) if setup.dataset.errors else None

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        width = error_width(pair.shape, self.width)
        return count_errors(*self.read_classes(pair, start, stop), width)

    def scores(self) -> Mapping[str, CaseScore]:
        return {
            f"{kind}-error": CaseScore(
                Description(
                    f"the mean over classes of the share of the union that is wrong {meaning}",
                    f"mean over classes of Σ {kind} errors / Σ (tp + fp + fn)",
                    {"error": kind},
                    tool="beyond-iou",
                    is_convention=False,
                    scale=ERROR_FRACTION,
                ),
                functools.partial(self._cases, kind),
            )
            for kind, meaning in _MEANINGS.items()
        }

    def tally(self, tables: Tables) -> Mapping[str, Any]:
        # Adding tuples joins them, so `details` gets the rows of every batch and pools them again.
        return {"rows": (summed_by(tables[self.name].columns, _KEYS),)}

    def details(self, tally: Mapping[str, Any]) -> Mapping[str, Any]:
        assert self.space
        rows, scored = summed_by(SampleTable.of(tally["rows"]).columns, _KEYS), self._scored

        def by_class(side: str, kept: Any) -> Indices:
            """The pixels of the kept rows, by the class that this side's error counts against."""
            return add_up(rows[_CLASS_OF[side]] + 1, rows["count"] * kept, len(scored))[1:]

        def by_scored_class(kept: Mapping[str, Any]) -> Indices:
            return np.sum([by_class(side, kept[side]) for side in kept], axis=0) * scored[:-1]

        truth = by_class("missed", True)
        union = by_scored_class({"missed": True, "false": rows["false"] != NO_ERROR})
        rule = CauseRule.of(self.space, truth.tolist(), self.width)
        causes, is_confused = rule.of_rows(rows), rule.between_foregrounds(rows)
        kinds = {}
        for kind, codes in _KINDS.items():
            is_kind = {side: np.isin(rows[side], codes) for side in _CLASS_OF}
            parts = {side: {side: is_kind[side]} for side in _CLASS_OF}
            parts["confused"] = {side: is_kind[side] & is_confused for side in _CLASS_OF}
            kinds[kind] = {part: by_scored_class(kept).tolist() for part, kept in parts.items()}
        is_small = (causes["missed"] == CAUSES.index("missed")) & (rows["missed"] == SMALL_SEGMENT)
        errors = {
            "background": background_of(self.space),
            "union": union.tolist(),
            "kinds": kinds,
            "causes": {
                cause: by_scored_class({side: causes[side] == at for side in causes}).tolist()
                for at, cause in enumerate(CAUSES)
            },
            "missed_small": by_class("missed", is_small).tolist(),
            "costliest_confusion": _costliest_confusion(rows, causes, union),
        }
        return {"pixel_errors": errors}

    @property
    def _scored(self) -> Flags:
        """Whether the `dataset` convention scores each class. `VOID` indexes a last False."""
        assert self.space
        scored = np.append(np.ones(len(self.space.names), bool), False)
        scored[[*self.space.ignored, *self.space.excluded]] = False
        return scored

    def _cases(self, kind: str, tables: Tables) -> Cases:
        table, scored = tables[self.name], self._scored
        # A true pixel is in its class's union, and so is a pixel that is wrongly given the class.
        is_in_union = np.append(np.ones(len(table["count"]), bool), table["false"] != NO_ERROR)
        labels = np.append(table["truth"], table["prediction"])
        kept = is_in_union & scored[labels]
        cells, cell = Cells.of(np.tile(table.sample_of_row, 2)[kept], labels[kept], len(scored))
        pixels = np.tile(table["count"], 2)[kept]
        is_kind = np.isin(np.append(table["missed"], table["false"])[kept], _KINDS[kind])
        wrong, union = (add_up(cell, part, len(cells)) for part in (pixels * is_kind, pixels))
        return Cases(cells.sample, cells.label, wrong, union)


def _costliest_confusion(
    rows: Rows, causes: Mapping[str, Indices], union: Indices
) -> list[int] | None:
    """The true and the predicted class whose confusion takes most from the mean IoU."""
    pixel_cost = np.append(np.divide(1, union, out=np.zeros(len(union)), where=union > 0), 0)
    cost = sum(
        rows["count"] * (causes[side] == CAUSES.index("confusion")) * pixel_cost[rows[column]]
        for side, column in _CLASS_OF.items()
    )
    if not np.any(cost):
        return None
    pairs, pair = np.unique([rows["truth"], rows["prediction"]], axis=1, return_inverse=True)
    return list(pairs[:, np.bincount(pair.ravel(), cost).argmax()].tolist())
