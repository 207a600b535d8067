"""KITTI's labels and results: a file for each image, with 15 or 16 values on a line."""

from ioulab.errors import Problem
from ioulab.readers.annotations.format import AnnotationFormat, Files, first_lines, no_masks_error
from ioulab.readers.annotations.lines import read_lines, split_line
from ioulab.readers.annotations.model import Annotations, Image, Request, refuse_some
from ioulab.readers.annotations.shapes import Page, Shape, gathered
from ioulab.readers.annotations.text import label_files
from ioulab.readers.naming import files_by_id
from ioulab.readers.numbers import is_number

# After the type: truncation, occlusion, alpha, the box, seven numbers in 3-D, and any score.
_BOX = slice(3, 7)
_SCORE = 14
_LAYOUT = "write each line as KITTI does: a type, 14 numbers, and then a score if it is a result."


def _claim(files: Files, request: Request) -> Files:
    # In the KITTI dataset, calibrations and ground planes are text files too.
    files = [file for file in files if "/label_2/" in f"/{file.name}"] or label_files(
        files, request
    )
    words, numbers = split_line(next(first_lines(files), ""))
    return files if len(numbers) in (_SCORE, _SCORE + 1) and not is_number(words[0]) else ()


def read_kitti(files: Files, beside: Files, request: Request) -> Annotations:
    if request.wants_masks:
        raise no_masks_error(request)
    by_id = files_by_id(files, request.source)
    lines = read_lines(list(by_id.values()), _LAYOUT, request)
    refuse_some(
        Problem(lines.where(row), f"has {len(values)} numbers after its type", _LAYOUT)
        for row, values in enumerate(lines.values)
        if len(values) not in (_SCORE, _SCORE + 1)
    )
    pages = [Page(Image(sample_id), []) for sample_id in by_id]
    for row, (label, values) in enumerate(zip(lines.labels, lines.values, strict=True)):
        name = None if label.lower() == "dontcare" else label
        score = values[_SCORE] if len(values) > _SCORE else None
        pages[lines.owners[row]].shapes.append(Shape(lines.where(row), name, values[_BOX], score))
    annotations = gathered("kitti", pages, request)
    if not request.is_truth:
        return annotations
    return annotations.noting(
        f"The 2-D boxes in KITTI's labels {request.source.path} are scored, with DontCare regions "
        "as crowds of every class. KITTI's own protocol is not applied: all objects count, however "
        "small, occluded or truncated, and Van and Person_sitting are classes of their own."
    )


KITTI = AnnotationFormat(
    "KITTI's labels", (".txt",), read_kitti, _claim, box_format="xyxy", has_file_per_image=True
)
