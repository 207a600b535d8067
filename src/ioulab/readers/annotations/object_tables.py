"""Operations on tables of objects that several steps of alignment need."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.agreement import class_agreement
from ioulab.counting.matching.objects import VOID_LABEL
from ioulab.counting.tables import SampleTable, numbered
from ioulab.readers.annotations.model import VOID_CODE

_IMAGES_TO_CHECK = 200
_NO_CLASS = VOID_LABEL - 1


def labelled(objects: SampleTable, classes: Mapping[int, int]) -> SampleTable:
    """The objects with their codes turned into classes, less those that have none."""
    label_of = {VOID_CODE: VOID_LABEL, **classes}
    codes, places = numbered(objects["label"])
    labels = np.array([label_of.get(code, _NO_CLASS) for code in codes.tolist()], np.int32)
    table = SampleTable(objects.offsets, {**objects.columns, "label": labels.take(places)})
    return table.where(table["label"] != _NO_CLASS) if _NO_CLASS in labels else table


def take_or_none(table: SampleTable, samples: NDArray[np.int64]) -> SampleTable:
    """Like `take`, but -1 gives a sample with no rows."""
    if np.array_equal(samples, np.arange(len(table))):
        return table
    padded = SampleTable(np.append(table.offsets, table.offsets[-1]), table.columns)
    return padded.take(samples % len(padded))


def sampled_agreement(true: SampleTable, predicted: SampleTable) -> tuple[int, int]:
    """`class_agreement` on a spread of the images in which both sides have objects."""
    has_both = np.flatnonzero(np.diff(true.offsets) * np.diff(predicted.offsets))
    sampled = has_both[:: 1 + len(has_both) // _IMAGES_TO_CHECK]
    return class_agreement(true.take(sampled), predicted.take(sampled))
