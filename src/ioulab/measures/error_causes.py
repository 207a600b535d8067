"""The cause of each wrong pixel: what a user would have to mend.

Boundary, extent and segment errors alone cannot tell a model that drops small objects from one
that confuses classes, since both lose whole segments. So the cause also depends on what the other
mask has in the segment's place: the background, or another class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ioulab.array_types import Flags, Indices
from ioulab.counting import error_kinds
from ioulab.counting.error_kinds import BOUNDARY, EXTENT, LARGE_SEGMENT, NO_ERROR, SMALL_SEGMENT
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows
from ioulab.labels.names import is_background
from ioulab.labels.space import LabelSpace

CAUSES = ("boundary", "extent", "missed", "false", "confusion")
NO_CAUSE = -1
# Without a background, a class with this share of the pixels is *scenery*, such as road or sky.
# A small object that is predicted as scenery was missed, and not confused.
_SCENERY_SHARE = 0.1


def background_of(space: LabelSpace) -> int | None:
    """The background class, or None if all are real classes, as in a street scene."""
    name = space.names[space.background]
    has_background = len(space.names) == 2 or is_background(name) or name.isdigit()
    return space.background if has_background and not space.overlaps else None


@dataclass(frozen=True, eq=False)
class CauseRule:
    """Gives errors their cause, as an index into `CAUSES`.

    Both arrays have an entry for each class, and a last one for a pixel without a class.
    """

    is_foreground: Flags
    is_scenery: Flags
    width: float  # of the boundary, as `error_width` takes it

    @classmethod
    def of(cls, space: LabelSpace, truth_pixels: Sequence[int], width: float) -> "CauseRule":
        background, pixels = background_of(space), np.array(truth_pixels)
        is_scenery = (pixels > _SCENERY_SHARE * pixels.sum()) & (background is None)
        is_foreground = np.arange(len(pixels)) != background
        return cls(np.append(is_foreground, False), np.append(is_scenery, False), width)

    def between_foregrounds(self, rows: Rows) -> Flags:
        return self.is_foreground[rows["truth"]] & self.is_foreground[rows["prediction"]]

    def of_rows(self, rows: Rows) -> dict[str, Indices]:
        """The causes of the `missed` and of the `false` error, in rows of `count_errors`."""
        missed, false = rows["missed"], rows["false"]
        is_swallowed = self.is_scenery[rows["prediction"]] & ~self.is_scenery[rows["truth"]]
        is_relabelled = (missed == SMALL_SEGMENT) & (false == SMALL_SEGMENT) & ~is_swallowed
        is_large = (missed == LARGE_SEGMENT) | (
            (false == LARGE_SEGMENT) & (missed != SMALL_SEGMENT)
        )
        is_confusion = self.between_foregrounds(rows) & (is_relabelled | is_large)
        causes = {}
        for side, kind in (("missed", missed), ("false", false)):
            tests = {
                "boundary": kind == BOUNDARY,
                "confusion": is_confusion,
                "extent": kind == EXTENT,
            }
            cause = np.select(list(tests.values()), [*map(CAUSES.index, tests)], CAUSES.index(side))
            causes[side] = np.where(kind == NO_ERROR, NO_CAUSE, cause)
        return causes

    def of_pixels(self, rows: Rows) -> Indices:
        """One cause for each row, to colour its pixels in a picture.

        Of a row's two errors, that of a foreground class wins over that of the background. Then
        `missed` wins, and then the later in `CAUSES`.
        """
        missed, false = self.of_rows(rows).values()
        missed[~self.is_foreground[rows["truth"]] & (false != NO_CAUSE)] = NO_CAUSE
        false[~self.is_foreground[rows["prediction"]]] = NO_CAUSE
        is_lost = missed == CAUSES.index("missed")
        return np.where(is_lost, missed, np.maximum(missed, false))

    def of_masks(self, truth: Runs, prediction: Runs) -> Runs:
        """Each pixel's cause, for two masks of classes."""
        width = error_kinds.error_width(truth.shape, self.width)
        rows, ends = error_kinds.error_runs(truth, prediction, width)
        return Runs(truth.shape, self.of_pixels(rows).astype(np.int32), ends)
