"""Scores from confusion matrices alone, for when the masks are gone."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ioulab.api.arguments import is_path, name_paths
from ioulab.config.base import Location
from ioulab.config.classes import ClassSettings
from ioulab.config.conventions import CustomConvention
from ioulab.config.uncertainty import Uncertainty
from ioulab.config.validation import validate
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.summary import Entrant, Evaluation, summarise
from ioulab.counting.tables import SampleTable
from ioulab.digests import digest_bytes
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.labels.space import ClassTable, LabelSpace, build_label_space
from ioulab.pipeline.outputs import results_json
from ioulab.pipeline.report import replace_report
from ioulab.readers.classes import declared_table
from ioulab.readers.confusion import ConfusionMatrix, confusion_from_array, read_confusion
from ioulab.readers.saved_results import RESULTS_FILE
from ioulab.report.files import render_files
from ioulab.results import Results
from ioulab.version import __version__

__all__ = ["evaluate_matrices"]

_SAMPLE = "all images"


class _MatrixSettings(ClassSettings):
    files: dict[str, Location] = Field(default_factory=dict)
    transposed: bool = False
    conventions: dict[str, CustomConvention] = Field(default_factory=dict)


def evaluate_matrices(
    matrices: Any,
    *,
    transposed: bool = False,
    out: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Results:
    """Score confusion matrices under every convention that needs only pooled counts.

    Args:
        matrices: A file or a square array of pixel counts, or a mapping from model name to either.
        transposed: Whether the columns are the truth. By default the rows are.
        out: A folder for the results and the report.
        settings: `classes`, `ignore`, `exclude`, `categories`, `regions`, `class_weights` or
            `conventions`, as in the config file.

    >>> scores = evaluate_matrices([[3, 1], [0, 4]]).flat()
    >>> scores["dataset"], scores["foreground-dataset"]
    (0.775, 0.8)
    """
    if not isinstance(matrices, Mapping):
        matrices = name_paths([(None, matrices)]) if is_path(matrices) else {"prediction": matrices}
    files = {model: source for model, source in matrices.items() if is_path(source)}
    chosen = _validated({**settings, "files": files, "transposed": transposed})
    read = _read_all({**matrices, **chosen.files}, chosen.encoding)
    scorers = _scorers(read, chosen)
    space = next(iter(scorers.values())).space
    digests = {model: digest_bytes(matrix.counts.tobytes()) for model, matrix in read.items()}
    provenance = {
        "inputs": {"models": digests},
        "config": chosen.model_dump(mode="json", exclude_unset=True),
        "versions": {"ioulab": __version__},
    }
    evaluation = Evaluation(
        "semantic",
        space.names,
        space.colours,
        Uncertainty(resamples=0),
        [
            *space.warnings,
            *(note for matrix in read.values() for note in matrix.warnings),
            *_unequal_truths(scorers),
        ],
        {"name": "confusion matrices", "failed_models": {}, "splits": {}, "provenance": provenance},
        is_pooled=True,
    )
    entrants = {model: Entrant(scorer) for model, scorer in scorers.items()}
    document = summarise(entrants, Roster([_SAMPLE], Partition.of([""])), evaluation)
    if out is not None:
        replace_report(Path(out), {**render_files(document), RESULTS_FILE: results_json(document)})
    return Results(document, {})


def reopen_matrices(document: Mapping[str, Any]) -> dict[str, LabelMapScorer]:
    """The scorers behind such results, from their files as they are now."""
    settings = _validated(document["provenance"]["config"])
    return _scorers(_read_all(settings.files, settings.encoding), settings)


def _validated(settings: Mapping[str, Any]) -> _MatrixSettings:
    chosen = validate(_MatrixSettings, settings, lambda keys: ".".join(map(str, keys)))
    if chosen.truth_map or chosen.prediction_map or chosen.binary or chosen.allow_strays:
        cause = "truth_map, prediction_map, binary and allow_strays apply to masks"
        raise input_error("settings", cause, "head the rows and columns with their classes.")
    return chosen


def _read_all(sources: Mapping[str, Any], encoding: str | None) -> dict[str, ConfusionMatrix]:
    if not sources:
        raise input_error("matrices", "there are no files or arrays", "give at least one.")
    matrices = {}
    problems: list[Problem] = []
    for model, source in sources.items():
        try:
            matrices[model] = (
                read_confusion(source, encoding)
                if is_path(source)
                else confusion_from_array(source, model)
            )
        except InputError as error:
            problems += error.problems
    refuse(problems)
    return matrices


def _scorers(
    matrices: Mapping[str, ConfusionMatrix], settings: _MatrixSettings
) -> dict[str, LabelMapScorer]:
    table = declared_table(settings)
    if settings.classes is None:
        table = _headings_as_classes(next(iter(matrices.values())))
    space = build_label_space(settings, table=table)
    scorers = {}
    for model, matrix in matrices.items():
        values = _raw_values(matrix, space)
        counts = (
            matrix.counts.T if settings.transposed or matrix.rows_are_predictions else matrix.counts
        )
        truth, prediction = np.nonzero(counts)
        rows = {
            "truth": values[truth],
            "prediction": values[prediction],
            "count": counts[truth, prediction],
        }
        tables = {"pairs": SampleTable.of([rows])}
        scorers[model] = LabelMapScorer(
            [_SAMPLE], [""], space, tables, settings.conventions, pooled=True
        )
    return scorers


def _headings_as_classes(matrix: ConfusionMatrix) -> ClassTable:
    names = matrix.labels or [str(index) for index in range(len(matrix.counts))]
    return ClassTable(names, _as_numbers(names))


def _as_numbers(labels: Any) -> list[int] | None:
    is_numbered = all(label.removeprefix("-").isdecimal() and len(label) < 10 for label in labels)
    return [int(label) for label in labels] if is_numbered else None


def _raw_values(matrix: ConfusionMatrix, space: LabelSpace) -> np.ndarray:
    """The mask value that each row and column stands for."""
    value_of = space.index.ids
    size, labels = len(matrix.counts), matrix.labels
    if labels is None:
        # Without headings, rows are the classes in order, or else every value from 0, void too.
        values = [value_of[c] for c in range(size)] if size == len(value_of) else list(range(size))
        is_known = size >= len(value_of) and not space.truth.undeclared(values).any()
        cause = f"has {size} rows, which do not fit the {len(value_of)} classes"
    else:
        found = [space.index.find(label) for label in labels]
        values = _as_numbers(labels) or [value_of[c] for c in found if c is not None]
        is_known = len(values) == size and not space.truth.undeclared(values).any()
        odd = [label for label, c in zip(labels, found, strict=True) if c is None]
        cause = f"has headings that are not classes: {', '.join(odd[:8])}"
    if not is_known:
        raise input_error(
            matrix.name, cause, "give every matrix the same classes, and check --classes."
        )
    return np.array(values, np.int32)


def _unequal_truths(scorers: Mapping[str, LabelMapScorer]) -> list[str]:
    if len({tuple(scorer.details()["truth_pixels"]) for scorer in scorers.values()}) == 1:
        return []
    return [
        "The matrices differ in their truth pixels per class, so the models were scored on "
        "different data, or the truth is on the other axis (see --transposed)."
    ]
