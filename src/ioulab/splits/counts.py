"""Class counts from whatever arrays a caller has."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.errors import input_error
from ioulab.splits._units import Counts

# The most labels that are taken as classes without being declared.
# LVIS has 1,203, and the full ADE20K 3,688.
_MAX_LABELS = 4096
_FORMS = "give a table of counts (samples by classes), masks, or one label a sample."


def as_counts(data: Any, ignore: int | Collection[int] = ()) -> Counts:
    """Counts as they are, a count of one for each single label, or the pixel counts of masks."""
    if hasattr(data, "toarray"):
        data = data.toarray()
    if getattr(data, "ndim", 3) > 2:
        data = data if hasattr(data, "__len__") else list(data)
        if len(data) and np.ndim(data[0]) >= 2:
            return tally(map(_labels_of_mask, data), ignore)[1]
    try:
        table = np.asarray(data)
        is_labels = table.ndim == 1 and len(table) > 0
        counts = np.ones((len(table), 1)) if is_labels else np.ascontiguousarray(table, float)
    except (TypeError, ValueError) as error:
        raise input_error("the data", f"is not a table of numbers ({error})", _FORMS) from error
    if is_labels:
        return tally(zip(table[:, None], counts, strict=True), ignore)[1]
    if counts.ndim != 2 or not counts.size:
        raise input_error("the data", f"has the shape {table.shape}", _FORMS)
    if not (np.isfinite(counts.sum()) and counts.min() >= 0):
        raise input_error("the counts", "hold a negative or missing value", "write 0 for none.")
    ignored = [c for c in _listed(ignore) if 0 <= c < counts.shape[1]]
    return np.delete(counts, ignored, axis=1) if ignored else counts


def _listed(ignore: int | Collection[int]) -> list[int]:
    return list(ignore) if isinstance(ignore, Collection) else [ignore]


def _labels_of_mask(mask: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    labels, counts = np.unique(np.asarray(mask), return_counts=True)
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        raise input_error("a mask", "holds fractions", "threshold it, or take the argmax.")
    return labels, counts


def tally(
    samples: Iterable[tuple[NDArray[Any], ...]], ignore: int | Collection[int]
) -> tuple[NDArray[Any], Counts]:
    """The labels that occur and a table of them, from each sample's labels and their counts."""
    labels, amounts = zip(*samples, strict=True)
    rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    flat = np.concatenate(labels)
    kept = ~np.isin(flat, _listed(ignore))
    distinct, columns = np.unique(flat[kept], return_inverse=True)
    if not 0 < len(distinct) <= _MAX_LABELS:
        raise input_error(
            "the data",
            f"holds {len(distinct):,} distinct labels, where 1 to {_MAX_LABELS:,} can be balanced",
            "check what is ignored, and that labels are classes, not instance ids or measurements.",
        )
    counts = np.zeros((len(labels), len(distinct)))
    counts[rows[kept], columns] = np.concatenate(amounts)[kept]
    return distinct, counts
