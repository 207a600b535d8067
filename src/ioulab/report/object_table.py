"""objects.csv: a row for each truth and each detection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.diagnosis import ERROR_KINDS, NOBODY, Diagnosis
from ioulab.counting.matching.objects import BOX, VOID_LABEL
from ioulab.counting.matching.overlaps import SortedObjects
from ioulab.report.tables import to_csv

OBJECTS_FILE = "objects.csv"
OBJECT_COLUMNS = (
    *("model", "id", "side", "object", "class", "score", *BOX),
    *("outcome", "error", "match", "match_class", "overlap", "best_overlap"),
)


def object_lines(
    diagnosis: Diagnosis, model: str, sample_ids: Sequence[str], class_names: Sequence[str]
) -> str:
    """Each image's truths and then its detections, both in the order of their files."""
    names, keys, lines = np.array(class_names, object), [], list[tuple[Any, ...]]()
    sides = diagnosis.sides
    for (side, (objects, verdicts)), other in zip(sides.items(), reversed(sides), strict=True):
        others, has_partner = sides[other][0], verdicts.partner != NOBODY
        has_partner &= verdicts.is_matched | verdicts.is_wrong
        partner = np.where(has_partner, verdicts.partner, NOBODY)
        outcomes = "matched", "missed" if side == "truth" else "false"
        columns = (
            np.full(len(objects), model, object),
            np.array(sample_ids, object)[objects.images],
            np.full(len(objects), side),
            _numbers(objects),
            names[objects.column("label")],
            objects.column("score") if side == "prediction" else np.full(len(objects), None),
            *objects.boxes.T,
            np.select([verdicts.is_matched, verdicts.is_wrong], outcomes, "ignored"),
            np.where(verdicts.is_wrong, np.array(ERROR_KINDS)[verdicts.error], ""),
            _of_partner(_numbers(others), partner),
            _of_partner(names[others.column("label")], partner),
            np.where(has_partner, verdicts.overlap, np.nan),
            diagnosis.best_overlaps[side],
        )
        rows = np.argsort(objects.rows)
        rows = rows[objects.column("label")[rows] != VOID_LABEL]
        keys.append(objects.images[rows])
        lines += zip(*(column[rows].tolist() for column in columns), strict=True)
    return to_csv(lines[at] for at in np.argsort(np.concatenate(keys), kind="stable").tolist())


def _numbers(objects: SortedObjects) -> NDArray[np.int64]:
    """Each object's place in its image, from 0."""
    return objects.rows - np.searchsorted(objects.images, objects.images)


def _of_partner(values: NDArray[Any], partner: NDArray[np.int64]) -> NDArray[np.object_]:
    return np.array([*values.tolist(), None], object)[partner]
