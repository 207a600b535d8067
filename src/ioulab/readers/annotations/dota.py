"""DOTA's labels, a file for each image, and its results, a file for each class."""

import functools
import re
from itertools import islice

import numpy as np

from ioulab.counting.matching.objects import DIFFICULT
from ioulab.errors import Problem, input_error
from ioulab.geometry.polygon_arrays import of_corners
from ioulab.readers.annotations.format import AnnotationFormat, Files, first_lines
from ioulab.readers.annotations.lines import Lines, numbered_lines
from ioulab.readers.annotations.model import Annotations, Image, Request, images_named, refuse_some
from ioulab.readers.annotations.polygons import polygon_annotations
from ioulab.readers.annotations.sizes import unannotated_note
from ioulab.readers.annotations.text import label_files
from ioulab.readers.annotations.voc_results import class_file_lines, stem_of
from ioulab.readers.files import SourceFile
from ioulab.readers.naming import files_by_id
from ioulab.readers.numbers import NUMBER
from ioulab.readers.text import text_of

_HEADING = re.compile(r"(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
_LABEL = re.compile(
    rf"(?P<corners>(?:{NUMBER}\s+){{8}})(?P<label>[^\W\d].*?|\S+(?=\s))(?:\s+(?P<last>{NUMBER}))?"
)
_TASK_1 = re.compile(r"task1_", re.IGNORECASE)
_DIFFICULTIES = {0, 1, 2}  # the devkit's tiler writes 2 for an object that it has cut
_LABEL_LAYOUT = "write each line as: x and y of four corners, the class, and then 0 or 1."
_RESULT_LAYOUT = "write each line as: the image, the score, then x and y of four corners."
_FILES_TO_SNIFF = 20


def _claim_labels(files: Files, request: Request) -> Files:
    # The DOTA dataset keeps the upright boxes of its second task beside the rotated ones.
    files = label_files([f for f in files if "_hbb/" not in f.name.lower()] or files, request)
    lines = islice(first_lines(files), _FILES_TO_SNIFF)
    return files if any(map(_is_dota, lines)) else ()


def _is_dota(line: str) -> bool:
    """A numbered class would make it a line of YOLO's."""
    found = _LABEL.fullmatch(line)
    return bool(_HEADING.match(line) or (found and not re.fullmatch(NUMBER, found["label"])))


def _read_labels(files: Files, beside: Files, request: Request) -> Annotations:
    by_id = files_by_id(files, request.source)
    lines = Lines.of_files(by_id.values(), functools.partial(_parse, request.encoding), request)
    values = np.array(lines.values, np.float64).reshape(-1, 9)
    last = values[:, 8]
    has_last = ~np.isnan(last)
    # A prediction has its score where a label has its difficulty.
    has_scores = not set(last[has_last].tolist()) <= _DIFFICULTIES
    if request.is_truth and has_scores:
        row = int(np.flatnonzero(has_last & ~np.isin(last, list(_DIFFICULTIES)))[0])
        remedy = "give the truth first and the predictions second; a difficulty is 0, 1 or 2."
        raise input_error(lines.where(row), f"ends with {last[row]:g}, like a prediction", remedy)
    refuse_some(
        Problem(lines.where(row), "has no score, unlike others", "give every prediction a score.")
        for row in np.flatnonzero(~has_last & has_scores).tolist()
    )
    images = [Image(sample_id) for sample_id in by_id]
    return polygon_annotations(
        "dota",
        *(images, lines.owners, of_corners(values[:, :8].reshape(-1, 4, 2))),
        labels=lines.labels,
        scores=last if has_scores else None,
        flags=DIFFICULT * (last > 0) * request.is_truth,
    ).noting(*unannotated_note(images, beside, request))


def _parse(encoding: str | None, file: SourceFile) -> Lines:
    lines, problems = Lines(), []
    for number, line in numbered_lines(text_of(file, encoding)):
        if found := _LABEL.fullmatch(line):
            values = [*map(float, found["corners"].split()), float(found["last"] or "nan")]
            lines.add(number, found["label"], values)
        elif not _HEADING.match(line):
            cause = f"is not one of DOTA's objects: {line[:70]!r}"
            problems.append(Problem(f"{file}, line {number}", cause, _LABEL_LAYOUT))
    refuse_some(problems)
    return lines


def _claim_results(files: Files, request: Request) -> Files:
    if request.is_truth or request.settings.file_per == "image":
        return ()
    files = label_files(files, request)
    named = [file for file in files if _TASK_1.match(stem_of(file))]
    return named or (files if request.settings.file_per == "class" else ())


def _read_results(files: Files, beside: Files, request: Request) -> Annotations:
    labels = [_TASK_1.sub("", stem_of(file), 1) for file in files]
    lines, values = class_file_lines(files, labels, 9, _RESULT_LAYOUT, request)
    return polygon_annotations(
        "dota-results",
        *(*images_named(lines.labels), of_corners(values[:, 1:].reshape(-1, 4, 2))),
        labels=[labels[owner] for owner in lines.owners.tolist()],
        scores=values[:, 0],
    )


DOTA = AnnotationFormat(
    "DOTA's labels",
    (".txt",),
    _read_labels,
    _claim_labels,
    has_file_per_image=True,
    is_for_polygons=True,
)
DOTA_RESULTS = AnnotationFormat(
    "DOTA's results",
    (".txt",),
    _read_results,
    _claim_results,
    settings={"file_per"},
    is_for_polygons=True,
)
