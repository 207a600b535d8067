"""The tables that go into the matcher and come out of it.

Objects are a `SampleTable` with a row for each, in the order of their file:

    label                 the class index, or `VOID_LABEL`
    x, y, width, height   the box; that of a volume spans its first axis and the rest, flattened
    area                  what decides whether the object is small, medium or large
    score                 1 where none was given
    flags                 any of the bits below
    mask                  only where masks are scored: COCO's compressed run lengths, as bytes
    polygon               only where polygons are scored: a valid shape as WKB

A mask runs over its image's `layout`: COCO's (width, height), or the shape of a volume.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.counting.tables import SampleTable, offsets_of

VOID_LABEL = -1  # an image's void is kept among its true objects, as one mask

CROWD = 1
DIFFICULT = 2
UNVERIFIED = 4  # a detection of a class that nobody looked for in this image
NOT_EXHAUSTIVE = 8  # a detection of a class that is only partly annotated in this image
WHOLE_CLASS = 16  # all of a class in one region of an id map: stuff, or a crowd

BOX = ("x", "y", "width", "height")
SHAPE_COLUMNS = ("mask", "polygon")  # they hold bytes, and a table has at most one of them

# A detection's outcome has bit t set for a hit at threshold t, and bit t + 16 if it does not
# count there, which overrides a hit. With neither it is a false positive.
Outcomes = NDArray[np.uint32]
IGNORED_SHIFT = 16
HITS = 0x0000FFFF
IGNORED = 0xFFFF0000
CUT = IGNORED | HITS  # dropped by the detection limit


@dataclass(frozen=True)
class Matches:
    """How every object fared under each matching, in columns named by the matching's key.

    Both tables have `label` and `size` (the shape's area, or a mask's pixels off the void).
    Detections have `score` and their outcome as `KEY`. Truths have `KEY`, which says whether they
    count, and for a matching with one threshold `KEY_overlap` and `KEY_intersection` with the
    detection that they got. TIoU adds `KEY_recall` and `KEY_precision`, which are its two credits.
    `Diagnosis.added_to` adds the columns about errors.
    """

    truths: SampleTable
    detections: SampleTable


def by_falling_score(scores: Floats, groups: NDArray[np.integer]) -> Indices:
    """The rows by group and falling score. Equal ones keep their order.

    It equals `np.lexsort((-scores, groups))`, but NumPy's unstable sorts are several times faster.
    """
    order = np.argsort(-scores)
    falling = scores[order]
    ranks = np.cumsum(falling != np.roll(falling, 1))
    order = np.sort(ranks << 32 | order) & 0xFFFFFFFF
    narrow_groups = groups.astype(np.min_scalar_type(groups.max(initial=0)))
    return order[np.argsort(narrow_groups[order], kind="stable")]


def split_texts(text: NDArray[np.uint8], lengths: NDArray[np.integer]) -> NDArray[np.object_]:
    """A column of bytes, from its values laid end to end."""
    whole = text.tobytes()
    pieces = (whole[start:end] for start, end in pairwise(offsets_of(lengths).tolist()))
    return np.fromiter(pieces, object, len(lengths))
