"""Bring a prediction onto the truth's images, classes and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.objects import (
    CROWD,
    NOT_EXHAUSTIVE,
    UNVERIFIED,
    VOID_LABEL,
    WHOLE_CLASS,
)
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import Problem, input_error
from ioulab.readers.annotations.classes import ObjectClasses
from ioulab.readers.annotations.doubts import box_doubts, unused_settings
from ioulab.readers.annotations.image_pairs import pair_images
from ioulab.readers.annotations.model import Annotations, Header, Image, refuse_some
from ioulab.readers.annotations.numbering import predicted_classes
from ioulab.readers.annotations.object_tables import labelled, take_or_none
from ioulab.readers.annotations.polygons import check_same_crs
from ioulab.readers.annotations.units import in_same_units, with_polygons_drawn
from ioulab.readers.annotations.yolo_lines import check_long_lines
from ioulab.readers.mismatches import axis_doubts
from ioulab.readers.mismatches import mismatches as raster_mismatches

__all__ = ["Aligned", "align", "is_federated", "labelled", "merged"]


@dataclass(frozen=True)
class Aligned:
    """Both tables have a sample for each true image, and class indices as labels."""

    truth: SampleTable
    prediction: SampleTable
    is_predicted: NDArray[np.bool_]
    layouts: Sequence[tuple[int, ...]]
    in_pixels: bool
    warnings: Sequence[str]
    header: Header  # the prediction's
    is_on_map: bool = False  # whether the coordinates are places, with y pointing north


def align(
    truth: Annotations,
    prediction: Annotations,
    classes: ObjectClasses,
    places: tuple[str, str],
    *,
    wants_masks: bool,
) -> Aligned:
    """`places` are the two sides' paths, for messages."""
    check_long_lines(truth.header, prediction.header, places[1])
    check_same_crs(truth, prediction, places)
    partners, warnings = pair_images(truth, prediction, classes, places)
    true, predicted = (
        labelled(truth.objects, classes.of_truth),
        take_or_none(prediction.objects, partners),
    )

    images = truth.header.images
    others = [prediction.header.images[p] if p >= 0 else Image("") for p in partners.tolist()]
    mismatches = list(_size_mismatches(images, others, places, wants_masks))
    if wants_masks:
        refuse_some(mismatches)
        warnings += _notes_on_maps(images, others)
    elif mismatches:
        warnings.append(
            f"{len(mismatches):,} images differ in size between the two sides, so their boxes may "
            f"be on another scale; {mismatches[0].subject} {mismatches[0].cause}."
        )
    shapes = [image.shape or other.shape for image, other in zip(images, others, strict=True)]
    if not wants_masks and any(len(shape) > 2 for shape in shapes):
        raise input_error(places[0], "holds volumes, not images", "use --task instances.")
    sides = ((true, truth.header), (predicted, prediction.header))
    is_on_map = bool(truth.header.crs or prediction.header.crs)
    if wants_masks:
        true, predicted = (
            with_polygons_drawn(table, header, shapes, images, place)
            for (table, header), place in zip(sides, places, strict=True)
        )
        in_pixels = True
    elif is_on_map:
        in_pixels = False
    else:
        true, predicted, in_pixels = in_same_units(sides, shapes, images, places)
        warnings += box_doubts(
            ((true, truth.header), (predicted, prediction.header)), shapes, places
        )
    labels, class_warnings = predicted_classes(
        true, predicted, prediction.header, classes, places[1]
    )
    true, predicted = _with_regions_as_crowds(true, len(classes.names)), labelled(predicted, labels)
    if "things" in classes.kinds:
        true = _with_crowds_of(classes.kinds["things"], true)
    if is_federated(truth.header):
        predicted = _with_federation(true, predicted, images, classes)
    warnings += [*class_warnings, *unused_settings(truth.header, prediction.header, places)]
    return Aligned(
        _as_scored(true, wants_masks),
        _as_scored(predicted, wants_masks),
        partners >= 0,
        [Image("", shape=shape).layout for shape in shapes],
        in_pixels,
        [*truth.header.notes, *prediction.header.notes, *warnings],
        prediction.header,
        is_on_map,
    )


def merged(parts: Sequence[Aligned], part_of_image: NDArray[np.int64]) -> Aligned:
    """Each image's prediction from the part with that index, and none where it is -1."""
    images = np.arange(len(part_of_image))
    rows = part_of_image.clip(min=0) * len(images) + images
    predictions = SampleTable.joined([part.prediction for part in parts])
    return Aligned(
        SampleTable.joined([part.truth for part in parts]).take(rows),
        take_or_none(predictions, np.where(part_of_image < 0, -1, rows)),
        part_of_image >= 0,
        [parts[max(part, 0)].layouts[image] for image, part in enumerate(part_of_image.tolist())],
        all(part.in_pixels for part in parts),
        [warning for part in parts for warning in part.warnings],
        parts[0].header,
        any(part.is_on_map for part in parts),
    )


def _with_regions_as_crowds(true: SampleTable, classes: int) -> SampleTable:
    """A region to ignore, such as KITTI's DontCare, excuses detections of any class."""
    is_region = (true["label"] == VOID_LABEL) & (true["flags"] & CROWD != 0)
    if not is_region.any():
        return true
    copies = np.where(is_region, classes, 1)
    columns = {name: np.repeat(column, copies) for name, column in true.columns.items()}
    columns["label"][np.repeat(is_region, copies)] = np.tile(np.arange(classes), is_region.sum())
    return SampleTable(offsets_of(copies)[true.offsets], columns)


def _with_crowds_of(is_thing: NDArray[np.bool_], true: SampleTable) -> SampleTable:
    """In an id map, a region of a whole class is a crowd if the class is a thing."""
    flags = true["flags"].copy()
    is_whole = (flags & WHOLE_CLASS != 0) & (true["label"] != VOID_LABEL)
    flags[is_whole] = WHOLE_CLASS | CROWD * is_thing[true["label"][is_whole]]
    return SampleTable(true.offsets, {**true.columns, "flags": flags})


def is_federated(truth: Header) -> bool:
    return any(image.absent is not None for image in truth.images)


def _as_scored(table: SampleTable, wants_masks: bool) -> SampleTable:
    kept = {name: column for name, column in table.columns.items() if wants_masks or name != "mask"}
    return SampleTable(table.offsets, kept)


def _size_mismatches(
    truths: Sequence[Image], others: Sequence[Image], places: tuple[str, str], wants_masks: bool
) -> Iterator[Problem]:
    for truth, other in zip(truths, others, strict=True):
        if not (truth.shape and other.shape):
            continue
        if truth.shape != other.shape:
            sizes = [" × ".join(map(str, image.shape)) for image in (other, truth)]
            yield Problem(
                other.file or f"{places[1]}, image {other.id}",
                f"has size {sizes[0]}, but its truth has {sizes[1]}",
                "the axes look swapped, so declare 'transpose' for the predictions."
                if other.file and sorted(truth.shape) == sorted(other.shape)
                else "save the predictions at the size of their truth.",
            )
        elif wants_masks and truth.file and other.file:
            yield from raster_mismatches(truth, other, resize=False)


def _notes_on_maps(truths: Sequence[Image], others: Sequence[Image]) -> Iterator[str]:
    """Each note once, with the first file that it concerns."""
    files: dict[str, list[str]] = {}
    for truth, other in zip(truths, others, strict=True):
        doubts = axis_doubts(truth, other) if truth.file and other.file else ()
        for image, notes in ((truth, truth.notes), (other, (*other.notes, *doubts))):
            for note in notes:
                files.setdefault(note, []).append(image.file)
    for note, names in files.items():
        more = len(names) - 1
        yield f"{names[0]} {note}" + (f" The same holds for {more:,} more." if more else "")


def _with_federation(
    true: SampleTable, predicted: SampleTable, images: Sequence[Image], classes: ObjectClasses
) -> SampleTable:
    """LVIS judges a class only in images that have it or are known to lack it."""

    def listed(lists: Sequence[Sequence[int] | None]) -> list[int]:
        labels = (
            (i, classes.of_truth.get(code)) for i, codes in enumerate(lists) for code in codes or ()
        )
        return [image << 32 | label for image, label in labels if label is not None]

    keys = predicted.sample_of_row << 32 | predicted["label"]
    present = (true.sample_of_row << 32 | true["label"])[true["area"] > 0]
    is_verified = np.isin(keys, present) | np.isin(keys, listed([i.absent for i in images]))
    is_partial = np.isin(keys, listed([image.partial for image in images]))
    flags = (UNVERIFIED * ~is_verified | NOT_EXHAUSTIVE * is_partial).astype(np.uint8)
    return SampleTable(predicted.offsets, {**predicted.columns, "flags": flags})
