"""ICDAR's text files: a line of `x1,y1,x2,y2,...[,score][,transcription]` for each word.

Nothing marks where the corners end, and a transcription may be a number or hold commas. So the
layout is found from all the lines together.
"""

import functools
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ioulab.counting.matching.objects import CROWD
from ioulab.errors import Problem
from ioulab.geometry.polygon_arrays import of_rings
from ioulab.readers.annotations.format import AnnotationFormat, Files, first_lines
from ioulab.readers.annotations.lines import Lines, numbered_lines
from ioulab.readers.annotations.model import (
    MAX_RELATIVE,
    Annotations,
    Image,
    Request,
    refuse_some,
)
from ioulab.readers.annotations.polygons import polygon_annotations
from ioulab.readers.annotations.sizes import unannotated_note
from ioulab.readers.annotations.text import label_files
from ioulab.readers.files import SourceFile
from ioulab.readers.naming import files_by_id
from ioulab.readers.numbers import NUMBER
from ioulab.readers.text import text_of

_NUMBERS = re.compile(rf"(?:\s*{NUMBER}\s*(?:,|$)){{6,}}+")
# Alone, after a script's name as in ICDAR 2017, or after the four marks of curved text's results.
_DO_NOT_CARE = re.compile(r'(.*,)?\s*"?(####)?###"?')
_LAYOUT = "write each line as x1,y1,x2,y2,x3,y3,x4,y4 and then any score and any transcription."
_FILES_TO_SNIFF = 20
_RARE = 0.02


def _claim(files: Files, request: Request) -> Files:
    files = label_files(files, request)
    starts = (_NUMBERS.match(line) for line in islice(first_lines(files), _FILES_TO_SNIFF))
    # YOLO's lines, if saved with commas, have only fractions after their first number.
    return files if any(s and max(_numbers(s[0])[1:]) > MAX_RELATIVE for s in starts) else ()


def _read(files: Files, beside: Files, request: Request) -> Annotations:
    by_id = files_by_id(files, request.source)
    lines = Lines.of_files(by_id.values(), functools.partial(_parse, request.encoding), request)
    rings, scores = _rings_and_scores(lines, request.is_truth)
    images = [Image(sample_id) for sample_id in by_id]
    is_region = [request.is_truth and bool(_DO_NOT_CARE.fullmatch(t)) for t in lines.labels]
    return polygon_annotations(
        "icdar",
        *(images, lines.owners, of_rings(rings)),
        scores=scores,
        flags=CROWD * np.array(is_region, bool),
    ).noting(*_doubts(rings, lines), *unannotated_note(images, beside, request))


def _parse(encoding: str | None, file: SourceFile) -> Lines:
    """A line's `values` are the numbers that start it, and its label is the rest."""
    lines, problems = Lines(), []
    for number, line in numbered_lines(text_of(file, encoding)):
        if start := _NUMBERS.match(line):
            lines.add(number, line[start.end() :].strip(), _numbers(start[0]))
        else:
            cause = f"is not a polygon: {line[:70]!r}"
            problems.append(Problem(f"{file}, line {number}", cause, _LAYOUT))
    refuse_some(problems)
    return lines


def _numbers(text: str) -> list[float]:
    return list(map(float, text.rstrip(", \t").split(",")))


def _rings_and_scores(lines: Lines, is_truth: bool) -> tuple[list[list[float]], list[float] | None]:
    rows, texts = lines.values, lines.labels
    # A transcription that starts with a digit may be the end of a number such as 1,250,000.
    worded = [row for row, text in zip(rows, texts, strict=True) if text and not text[0].isdigit()]
    telling = worded or [row for row, text in zip(rows, texts, strict=True) if not text] or rows
    has_scores = not is_truth and 2 * sum(len(row) % 2 for row in telling) > len(telling)
    if not is_truth and not any(texts):
        cause = "has no score, unlike most" if has_scores else "has an odd count of numbers"
        refuse_some(
            Problem(lines.where(at), cause, _LAYOUT)
            for at, row in enumerate(rows)
            if len(row) % 2 != has_scores
        )
    ends = [(len(row) - has_scores) // 2 * 2 for row in rows]
    if worded and max(map(len, worded)) - has_scores < 10:
        ends = [min(end, 8) for end in ends]
    rings = [row[:end] for row, end in zip(rows, ends, strict=True)]
    return rings, [row[end] for row, end in zip(rows, ends, strict=True)] if has_scores else None


def _doubts(rings: list[list[float]], lines: Lines) -> Iterator[str]:
    others = [row for row, ring in enumerate(rings) if len(ring) != 8]
    if 0 < len(others) < _RARE * len(rings):
        yield (
            f"All lines but {len(others):,} have four corners; the first other is "
            f"{lines.where(others[0])}. If its transcription starts with numbers and commas, put "
            "that in double quotes."
        )


ICDAR = AnnotationFormat(
    "ICDAR's text", (".txt",), _read, _claim, has_file_per_image=True, is_for_polygons=True
)
