"""Operations on tables of objects that several steps of alignment need."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.agreement import class_agreement
from ioulab.counting.matching.objects import VOID_LABEL
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.readers.annotations.model import VOID_CODE

_IMAGES_TO_CHECK = 200


def labelled(objects: SampleTable, classes: Mapping[int, int]) -> SampleTable:
    """The objects with their codes turned into classes, less those that have none."""
    codes, labels = np.array(sorted({VOID_CODE: VOID_LABEL, **classes}.items())).T
    places = np.searchsorted(codes, objects["label"]).clip(max=len(codes) - 1)
    is_kept = codes[places] == objects["label"]
    columns = {**objects.columns, "label": labels[places].astype(np.int32)}
    if is_kept.all():
        return SampleTable(objects.offsets, columns)
    sizes = np.bincount(objects.sample_of_row[is_kept], minlength=len(objects))
    return SampleTable(
        offsets_of(sizes), {name: column[is_kept] for name, column in columns.items()}
    )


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
