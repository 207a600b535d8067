"""Kaggle's tables of run lengths as label maps, in which each row paints its class."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers import headings
from ioulab.readers.file_groups import GroupEntry
from ioulab.readers.formats.registry import format_of
from ioulab.readers.layouts.assembled import Assembled, MaskListing, Opener
from ioulab.readers.layouts.images import ids_of_images
from ioulab.readers.layouts.numbering import number_classes
from ioulab.readers.layouts.painting import LabelSpans, painted_mask
from ioulab.readers.numbers import is_number, parse_integer
from ioulab.readers.pairing import pair_samples
from ioulab.readers.raster import Mask
from ioulab.readers.run_length_tables import (
    COLUMNS_ASSUMED,
    RUNS,
    has_runs,
    run_length_sheet,
    spans_of,
)
from ioulab.readers.source_file import Entry, SourceFile, reading
from ioulab.readers.spreadsheet import Sheet

_IMAGE_AND_CLASS = ("image id class id", "image label")
_IMAGE = (*(name for name in headings.IMAGE if name != "mask"), "id", "name")
_DECLARE_SIZES = (
    "add the columns width and height, or declare this source's 'sizes': WIDTHxHEIGHT, or the "
    "path of the images (--set truth.sizes=1600x256)."
)


@dataclass(frozen=True, slots=True)
class _EncodedImage(Assembled):
    """One image's rows. Without a `shape`, its size is that of the image file in `parts`."""

    # Each row's label, class name and run lengths.
    rows: Sequence[tuple[int, str, str]] = field(kw_only=True, hash=False)
    shape: tuple[int, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def mask(self, source: Source, open_part: Opener) -> Mask:
        shape = self.shape or self._shape_of_part(source, open_part)
        return painted_mask(
            self,
            shape,
            [
                LabelSpans(label, spans_of(text, shape, self, _DECLARE_SIZES))
                for label, _, text in self.rows
            ],
            source,
            names={name: label for label, name, _ in self.rows if name},
            by_columns=source.run_order != "rows",
            notes=self.notes,
        )

    def _shape_of_part(self, source: Source, open_part: Opener) -> tuple[int, ...]:
        (part,), sizes = self.parts, source.sizes
        assert isinstance(sizes, Source)
        shape: tuple[int, ...] = ()
        if not isinstance(part, Assembled) and sizes.transpose is None:
            known = format_of(part)
            with reading(part, known.name):
                raster = known.open(part, sizes)
            if raster.is_colour or len(raster.shape) == 2:  # perhaps a photograph, and no mask
                shape = tuple(
                    n for axis, n in enumerate(raster.shape) if axis != raster.channel_axis
                )
        shape = shape or open_part(part, sizes).shape
        if len(shape) != 2:
            cause = f"would take its size from {part}, which has the shape {shape}"
            raise input_error(self, cause, _DECLARE_SIZES)
        return shape


def list_run_lengths(
    file: SourceFile,
    source: Source,
    encoding: str | None,
    list_source: Callable[[Source], MaskListing],
) -> MaskListing:
    sheet, notes = run_length_sheet(file, encoding, _IMAGE_AND_CLASS)
    if (column := sheet.find(*RUNS)) is None or not sheet.rows:
        raise input_error(
            file,
            f"is no table of run lengths; it has {len(sheet.rows):,} rows, and the headings "
            + ", ".join(sheet.header)[:200],
            "give it the columns ImageId and EncodedPixels; for boxes, choose --task boxes.",
        )
    images, classes = _images_and_classes(sheet)
    labels, class_notes = _labels(classes, source)
    notes += class_notes
    sample_ids = ids_of_images(images, source, notes)
    rows: dict[str, list[tuple[int, str, str]]] = {}
    for image, name, text in zip(images, classes, sheet.column(column), strict=True):
        if image in sample_ids:
            rows.setdefault(sample_ids[image], []).append((labels.get(name, 1), name, text))
    if "" in classes and labels:
        _refuse_runs_without_class(sheet, classes, column)
    shapes = _stated_shapes(sheet, [sample_ids.get(image, "") for image in images], source)
    size_files: Mapping[str, Entry] = {}
    if not shapes:
        if not isinstance(source.sizes, Source):
            raise input_error(file, "does not say how large its images are", _DECLARE_SIZES)
        size_files = list_source(source.sizes).entries
        notes.append(
            f"{file} does not say how large its images are, so each is taken to be as large as "
            f"its namesake in {source.sizes.path}."
        )
    partners = pair_samples(rows, size_files).matches
    entries: dict[str, Entry] = {}
    for sample_id, image_rows in rows.items():
        content: dict[str, Any] = {"rows": image_rows, "shape": shapes.get(sample_id, ())}
        parts = () if shapes else (size_files[partners.get(sample_id) or next(iter(size_files))],)
        if parts and sample_id not in partners:
            content["notes"] = (f"has no namesake, and is read at the size of {parts[0]}.",)
        location = f"{file}, image {sample_id}"
        entries[sample_id] = GroupEntry(sample_id, location, parts, _EncodedImage, content)
    if source.run_order is None:
        notes.append(COLUMNS_ASSUMED.format(file))
    if (score := sheet.find(*headings.SCORE)) is not None:
        notes.append(f"The column {sheet.header[score]} of {file} is not used: every row counts.")
    return MaskListing(entries, notes)


def _images_and_classes(sheet: Sheet) -> tuple[list[str], list[str]]:
    if (both := sheet.find(*_IMAGE_AND_CLASS)) is not None:
        pairs = sheet.parsed(both, _split_image_and_class)
        return [image for image, _ in pairs], [name for _, name in pairs]
    images = sheet.parsed(sheet.require("image id", *_IMAGE), _image_name)
    column = sheet.find(*headings.CLASS_ID, *headings.CLASS, "class name")
    return images, [""] * len(images) if column is None else sheet.column(column)


def _image_name(cell: str) -> str:
    if not cell:
        raise ValueError("names no image")
    return cell


def _split_image_and_class(cell: str) -> tuple[str, str]:
    # A class such as left_lung holds an underscore too, so split after the extension if any.
    if not (
        match := re.fullmatch(r"(.+\.[A-Za-z]{3,4})_(.+)", cell) or re.fullmatch("(.+)_(.+)", cell)
    ):
        raise ValueError("is not an image and a class, as in a.jpg_1")
    return match[1], match[2]


def _labels(classes: Sequence[str], source: Source) -> tuple[dict[str, int], list[str]]:
    names = set(classes) - {""}
    if not names:
        return {}, []
    if not all(map(is_number, names)):
        return number_classes(names, source)
    try:
        ids = {name: parse_integer(name) for name in names}
    except ValueError as error:
        remedy = "give each class a whole number or a name."
        raise input_error(source.path, f"has a class that {error}", remedy) from None
    return number_classes(names, source, ids)


def _refuse_runs_without_class(sheet: Sheet, classes: Sequence[str], column: int) -> None:
    for row, (name, text) in enumerate(zip(classes, sheet.column(column), strict=True)):
        if not name and has_runs(text):
            raise input_error(sheet.where(row), "has run lengths but no class", "add its class.")


def _stated_shapes(
    sheet: Sheet, sample_ids: Sequence[str], source: Source
) -> dict[str, tuple[int, ...]]:
    if isinstance(source.sizes, tuple):
        return dict.fromkeys(sample_ids, source.sizes[::-1])
    height, width = sheet.find(*headings.HEIGHT), sheet.find(*headings.WIDTH)
    if height is None or width is None:
        return {}
    shapes: dict[str, tuple[int, ...]] = {}
    stated = zip(*sheet.parsed_columns([height, width], parse_integer), strict=True)
    for row, (sample_id, shape) in enumerate(zip(sample_ids, stated, strict=True)):
        if sample_id and (min(shape) < 1 or shapes.setdefault(sample_id, shape) != shape):
            cause = f"gives {sample_id} the size {shape[1]}x{shape[0]}"
            raise input_error(sheet.where(row), cause, "give each image one size above 0.")
    return shapes
