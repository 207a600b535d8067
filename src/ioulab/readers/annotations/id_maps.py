"""Label maps in which each value is an object."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.config.source import Source
from ioulab.counting.encode import encode
from ioulab.counting.matching.masks import Masks
from ioulab.counting.matching.objects import CROWD, WHOLE_CLASS
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import input_error
from ioulab.labels.maps import greys_as_values
from ioulab.limits import MAX_PIXELS
from ioulab.readers.annotations.format import AnnotationFormat, Files
from ioulab.readers.annotations.model import (
    ANY_OBJECT,
    VOID_CODE,
    Annotations,
    Category,
    Header,
    Image,
    Request,
    object_table,
)
from ioulab.readers.files import SourceFile
from ioulab.readers.formats.registry import MASK_EXTENSIONS
from ioulab.readers.layouts.listing import list_masks
from ioulab.readers.masks import name_of, open_sample
from ioulab.readers.raster import Mask

_BACKGROUND = 0
_MAPS_TO_CHECK = 10


@dataclass(frozen=True)
class IdMap:
    """One map to read, with all that a worker needs for it."""

    image: Image
    content: Any  # a file or an array
    source: Source
    objects_of: Callable[[Runs, "IdMap"], SampleTable]


@dataclass(frozen=True)
class _IdRule:
    """What the values of an instance map stand for."""

    is_truth: bool
    void_ids: frozenset[int]
    divisor: int | None
    class_channel: int | None
    is_by_component: bool


def _rule_of(request: Request) -> _IdRule:
    settings = request.settings
    class_channel = None if request.source.channel is None else settings.class_channel
    return _IdRule(
        request.is_truth,
        frozenset(label for label in request.void if isinstance(label, int)),
        settings.id_divisor if class_channel is None else None,
        class_channel,
        settings.components in ("both", "truth" if request.is_truth else "prediction"),
    )


def read_instance_maps(
    inputs: Mapping[str, Any], request: Request
) -> tuple[list[Image], SampleTable]:
    """Maps by sample id, as files or arrays. 0 is background."""
    rule, source = _rule_of(request), request.source
    maps = []
    for sample_id, content in inputs.items():
        stamp = content.stamp if isinstance(content, SourceFile) else ""
        image = Image(sample_id, file=name_of(content, source, sample_id), stamp=stamp)
        maps.append(IdMap(image, content, source, functools.partial(_instances, rule)))
    return read_maps(maps, request)


def describe_instance_maps(
    images: list[Image], objects: SampleTable, request: Request
) -> Annotations:
    """Add the header, which needs all of a side's maps to tell which classes are things."""
    rule = _rule_of(request)
    labels, is_whole = objects["label"], objects["flags"] & WHOLE_CLASS != 0
    if rule.class_channel is not None:
        codes = np.unique(labels[labels != VOID_CODE]).tolist()
        header = Header("id-maps", images, {code: Category(number=code) for code in codes})
    elif not rule.divisor:
        notes = [] if rule.is_by_component else list(_binary_note(images, objects, request))
        header = Header("id-maps", images, {0: ANY_OBJECT}, True, notes=notes)
    else:
        things = np.unique(labels[~is_whole])
        flags = is_whole * (WHOLE_CLASS | CROWD * np.isin(labels, things))
        objects = SampleTable(objects.offsets, {**objects.columns, "flags": flags.astype(np.uint8)})
        categories = {
            code: Category(None, code, "things" if code in things else "stuff")
            for code in np.unique(labels[labels != VOID_CODE]).tolist()
        }
        header = Header("id-maps", images, categories)
    heeds = {
        "components": rule.is_by_component,
        "class_channel": rule.class_channel is not None,
        "id_divisor": rule.class_channel is None,
    }
    unused = [name for name, is_heeded in heeds.items() if not is_heeded]
    return Annotations(header, objects).changed(area_source="mask", unused_settings=unused)


def read_maps(maps: Sequence[IdMap], request: Request) -> tuple[list[Image], SampleTable]:
    """Only the maps that are new or changed are opened."""
    read: dict[tuple[str, str], tuple[Image, SampleTable]] = {}
    if request.previous and "mask" in (before := request.previous.objects).columns:
        for index, image in enumerate(request.previous.header.images):
            rows = before.rows(index)
            read[image.file, image.stamp] = (
                image,
                SampleTable(offsets_of([len(rows["label"])]), rows),
            )
    keys = [(id_map.image.file, id_map.image.stamp) for id_map in maps]
    stale = {k: id_map for k, id_map in zip(keys, maps, strict=True) if not k[1] or k not in read}
    read |= zip(stale, request.each(_read_map, list(stale.values())), strict=True)
    images = [
        msgspec.structs.replace(id_map.image, shape=seen.shape, grid=seen.grid, notes=seen.notes)
        for id_map, (seen, _) in zip(maps, map(read.__getitem__, keys), strict=True)
    ]
    return images, SampleTable.joined([read[key][1] for key in keys])


def _read_map(id_map: IdMap) -> tuple[Image, SampleTable]:
    mask, runs = _opened(id_map, id_map.source)
    image = Image(id_map.image.id, shape=tuple(mask.shape), grid=mask.grid, notes=mask.notes)
    return image, id_map.objects_of(runs, id_map)


def _opened(id_map: IdMap, source: Source) -> tuple[Mask, Runs]:
    mask = open_sample(id_map.content, source, id_map.image.file)
    shape = tuple(mask.shape)
    if len(shape) not in (2, 3) or not 0 < np.prod(shape, dtype=float) <= MAX_PIXELS:
        remedy = f"give id maps of two or three dimensions and at most {MAX_PIXELS:,} pixels."
        raise input_error(id_map.image.file, f"has shape {shape}", remedy)
    runs = mask.read(0, shape[0])
    if len(shape) == 2:  # COCO's masks run down the columns
        runs = encode(np.ascontiguousarray(runs.dense().T))
    return mask, runs


def _instances(rule: _IdRule, runs: Runs, id_map: IdMap) -> SampleTable:
    values = greys_as_values(runs.values).astype(np.int64)
    # With a channel of classes, the labels to ignore are classes and not ids.
    void = [NO_PREDICTION, *(rule.void_ids if rule.class_channel is None else ())]
    is_void = np.isin(_classes(values, rule.divisor) if rule.divisor else values, void)
    values[is_void] = NO_PREDICTION if rule.is_truth else _BACKGROUND
    runs = runs.relabelled(values)
    ids, masks = _by_component(runs) if rule.is_by_component else masks_by_value(runs, _BACKGROUND)
    classes = _classes(ids, rule.divisor)
    if rule.class_channel is not None:
        _, of_classes = _opened(
            id_map, id_map.source.model_copy(update={"channel": rule.class_channel})
        )
        classes = _commonest(of_classes, masks)
    labels = np.where(ids == NO_PREDICTION, VOID_CODE, classes)
    # A region of a whole class is an object, and no longer stuff.
    is_whole = (ids < (rule.divisor or NO_PREDICTION)) & (not rule.is_by_component)
    return map_table(runs, masks, labels, flags=WHOLE_CLASS * is_whole)


def _by_component(runs: Runs) -> tuple[Indices, Masks]:
    """Each connected region of one value, with that value. The void stays whole."""
    from scipy.ndimage import find_objects

    values, places = np.unique(runs.values, return_inverse=True)
    dense = runs.relabelled(places + 1).dense()
    regions, ids = np.zeros(dense.shape, np.int32), list[int]()
    for place, (value, window) in enumerate(
        zip(values.tolist(), find_objects(dense), strict=True), 1
    ):
        if value != _BACKGROUND:
            inside = dense[window] == place
            numbers, count = (inside, 1) if value == NO_PREDICTION else _components(inside)
            regions[window][inside] = numbers[inside] + len(ids)
            ids += [value] * count
    return np.array(ids, np.int64), masks_by_value(encode(regions), _BACKGROUND)[1]


def _components(inside: NDArray[Any]) -> tuple[NDArray[Any], int]:
    from scipy.ndimage import label

    return label(inside, np.ones((3,) * inside.ndim))


def _commonest(classes: Runs, masks: Masks) -> Indices:
    """The class that has the most of each mask's pixels."""
    values, of_classes = masks_by_value(classes, omit=VOID_CODE)
    rows, columns = np.indices((len(masks.totals), len(values))).reshape(2, -1)
    shared = masks.intersections(rows, of_classes, columns)
    return values[shared.reshape(-1, len(values)).argmax(1)]


def _classes(ids: Indices, divisor: int | None) -> Indices:
    return np.where(ids < divisor, ids, ids // divisor) if divisor else np.zeros_like(ids)


def masks_by_value(runs: Runs, omit: int) -> tuple[Indices, Masks]:
    """The distinct values in rising order, and the mask of each."""
    kept = np.flatnonzero(runs.values != omit)
    order = kept[np.argsort(runs.values[kept], kind="stable")]
    ids, counts = np.unique(runs.values[order].astype(np.int64), return_counts=True)
    spans = np.stack([runs.ends - runs.lengths, runs.ends], 1)[order]
    return ids, Masks(offsets_of(counts), spans, np.full(len(ids), runs.size))


def map_table(runs: Runs, masks: Masks, labels: Indices, **columns: Any) -> SampleTable:
    boxes = masks.boxes(np.full(len(labels), runs.size // runs.shape[0]))
    return object_table(
        1, np.zeros(len(labels)), labels, boxes, areas=masks.areas, masks=masks.encoded(), **columns
    )


def _binary_note(images: Sequence[Image], objects: SampleTable, request: Request) -> Iterator[str]:
    """Binary masks pass for id maps, but then all the objects of an image are one."""
    rows = np.flatnonzero(objects["label"] != VOID_CODE)
    if not len(rows) or np.bincount(objects.sample_of_row[rows]).max() > 1:
        return

    def is_in_pieces(row: int) -> bool:
        layout = images[objects.sample_of_row[row]].layout
        return (
            _components(Masks.decoded([objects["mask"][row]]).runs(0, layout, 1, 0).dense())[1] > 1
        )

    side = "truth" if request.is_truth else "prediction"
    sampled = rows[:: 1 + len(rows) // _MAPS_TO_CHECK].tolist()
    if (request.is_truth and len(images) > 1) or any(map(is_in_pieces, sampled)):
        yield (
            f"No map in {request.source.path} holds two ids, so each is one object, however many "
            f"regions it has. If these are binary masks, --components {side} (or both) makes each "
            "connected region an object."
        )


def _read(files: Files, beside: Files, request: Request) -> Annotations:
    # The lister of label maps also knows their layouts and the files that belong together.
    listing = list_masks(request.source, instances=True, encoding=request.encoding)
    maps = {sample_id: entry.examine() for sample_id, entry in listing.entries.items()}
    images, objects = read_instance_maps(maps, request)
    return describe_instance_maps(images, objects, request).noting(*listing.notes)


ID_MAPS = AnnotationFormat(
    "id maps",
    MASK_EXTENSIONS,
    _read,
    settings={"id_divisor", "class_channel", "components"},
    has_file_per_image=True,
)
