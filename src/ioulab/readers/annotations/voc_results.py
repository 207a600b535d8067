"""The VOC devkit's results: a file for each class, with lines of `image score two corners`."""

import re
from collections.abc import Sequence

import numpy as np

from ioulab.array_types import Floats
from ioulab.errors import Problem, input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import AnnotationFormat, Files, no_masks_error
from ioulab.readers.annotations.lines import Lines, read_lines
from ioulab.readers.annotations.model import (
    Annotations,
    Header,
    Request,
    as_xywh,
    check_boxes,
    coded,
    images_named,
    object_table,
    refuse_some,
)
from ioulab.readers.annotations.text import label_files
from ioulab.readers.annotations.voc import in_chosen_pixels
from ioulab.readers.files import SourceFile, split_extension

# comp4_det_test_cat.txt; py-faster-rcnn puts a UUID after the competition, and SSD ports drop both.
_DEVKIT_NAME = re.compile(r"(comp\d.*?_)?det_(20\d\d_)?[a-z]+\d*_(?P<label>[^\W\d].*)")
_LAYOUT = "write each line as: the image, the score, then left, top, right and bottom."


def stem_of(file: SourceFile) -> str:
    return split_extension(file.name.rpartition("/")[2])[0]


def _claim(files: Files, request: Request) -> Files:
    if request.is_truth or request.settings.file_per == "image":
        return ()
    files = label_files(files, request)
    if request.settings.file_per == "class":
        return files
    # The devkit keeps the results of its other tasks in the same folder.
    files = [file for file in files if not re.match(r"comp\d.*_(cls|action)_", stem_of(file))]
    return files if all(_DEVKIT_NAME.fullmatch(stem_of(file)) for file in files) else ()


def class_file_lines(
    files: Files, labels: Sequence[str], numbers: int, layout: str, request: Request
) -> tuple[Lines, Floats]:
    """From a file for each label, whose lines are an image and so many numbers."""
    if repeated := [
        f.name for f, label in zip(files, labels, strict=True) if labels.count(label) > 1
    ]:
        cause = f"holds several files for one class: {some_names(repeated)}"
        raise input_error(request.source.path, cause, "keep one run's results in each folder.")
    lines = read_lines(files, layout, request)
    refuse_some(
        Problem(lines.where(row), f"has {len(values)} numbers after its image", layout)
        for row, values in enumerate(lines.values)
        if len(values) != numbers
    )
    return lines, np.array(lines.values, np.float64).reshape(-1, numbers)


def read_voc_results(files: Files, beside: Files, request: Request) -> Annotations:
    if request.wants_masks:
        raise no_masks_error(request)
    matches = [_DEVKIT_NAME.fullmatch(stem_of(file)) for file in files]
    labels = [m["label"] if m else stem_of(file) for m, file in zip(matches, files, strict=True)]
    lines, values = class_file_lines(files, labels, 5, _LAYOUT, request)
    boxes = as_xywh(values[:, 1:], "xyxy")
    check_boxes(boxes, lines.where, _LAYOUT)
    images, owners = images_named(lines.labels)
    codes, categories = coded(labels)
    header = Header("voc-results", images, categories, has_scores=True, numbering="labels")
    labels_of_rows = np.array(codes)[lines.owners]
    table = object_table(len(images), owners, labels_of_rows, boxes, scores=values[:, 0])
    return in_chosen_pixels(Annotations(header, table), request)


VOC_RESULTS = AnnotationFormat(
    "the VOC devkit's results",
    (".txt",),
    read_voc_results,
    _claim,
    settings={"voc_pixels", "file_per"},
    box_format="xyxy",
)
