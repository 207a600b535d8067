"""COCO panoptic: a JSON file that lists the segments of each PNG file."""

import functools
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from ioulab.counting.matching.objects import CROWD, VOID_LABEL
from ioulab.counting.runs import COLOUR_BASE, Runs
from ioulab.counting.tables import SampleTable
from ioulab.digests import digest_bytes
from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.names import name_key
from ioulab.phrases import some_names
from ioulab.readers.annotations.coco_header import coco_header
from ioulab.readers.annotations.id_maps import IdMap, map_table, masks_by_value, read_maps
from ioulab.readers.annotations.model import VOID_CODE, Annotations, Image, Request, refuse_some
from ioulab.readers.coco_schema import Content, Segment
from ioulab.readers.files import SourceFile


def read_panoptic(
    file: SourceFile,
    content: Content,
    pictures: Sequence[SourceFile],
    request: Request,
) -> Annotations:
    """Id 0 is void."""
    entries = content.document.annotations
    segments = [segment for entry in entries for segment in entry.segments_info or ()]
    codes = np.array([segment.category_id for segment in segments], np.int64)
    header, owners = coco_header(file, content, codes, request)
    if len(set(owners.tolist())) < len(owners):
        raise input_error(file, "annotates an image twice", "give each image one entry.")
    by_name = {picture.name.rpartition("/")[2]: picture for picture in pictures}
    by_name |= {picture.name: picture for picture in pictures}
    remedy = "keep the PNG files in a folder named like the JSON, or give a folder that holds both."
    refuse_some(
        Problem(str(file), f"names the map {entry.file_name}, which is not there", remedy)
        for entry in entries
        if entry.file_name not in by_name
    )
    void = {name_key(str(label)) for label in request.void}
    void_ids = frozenset(
        code
        for code, known in header.categories.items()
        if {str(code), name_key(str(known))} & void
    )
    maps, judged = [], []
    for row in np.argsort(owners).tolist():
        picture, listed = by_name[str(entries[row].file_name)], entries[row].segments_info or []
        stamp = f"{picture.stamp} {digest_bytes(msgspec.json.encode(listed))}"
        image = msgspec.structs.replace(header.images[owners[row]], file=str(picture), stamp=stamp)
        objects_of = functools.partial(_segments, listed, void_ids, request.is_truth)
        maps.append(IdMap(image, picture, request.source, objects_of))
        judged.append([segment for segment in listed if segment.category_id not in void_ids])
    images, objects = read_maps(maps, request)
    notes = list(_wrong_areas(images, judged, objects)) if request.is_truth else []
    if request.is_truth and (lacking := np.setdiff1d(range(len(header.images)), owners).tolist()):
        names = some_names([header.images[row].id for row in lacking])
        notes.append(f"{len(lacking):,} images in {file} have no map, and are not scored: {names}.")
    return Annotations(header, objects).changed(
        format="id-maps",
        images=images,
        has_scores=all(segment.score is not None for segment in segments),
        area_source="mask",
        notes=notes,
    )


def _segments(
    segments: Sequence[Segment], void_ids: frozenset[int], is_truth: bool, runs: Runs, id_map: IdMap
) -> SampleTable:
    colours = runs.values - COLOUR_BASE
    swapped = colours >> 16 | colours & 0xFF00 | (colours & 0xFF) << 16  # id = R + 256 G + 256² B
    runs = runs.relabelled(np.where(runs.values >= COLOUR_BASE, swapped, runs.values))
    listed = [segment.id for segment in segments]
    drawn = set(np.unique(runs.values).tolist()) - {0}
    remedy = "list each id of the map once in its segments_info, and no others; 0 is void."
    refuse(
        Problem(id_map.image.file, f"{cause}: {some_names(list(map(str, sorted(ids))))}", remedy)
        for cause, ids in (
            ("holds ids that the JSON does not list", drawn - set(listed)),
            ("lacks ids that the JSON lists", set(listed) - drawn),
            ("has ids that are listed twice", {i for i in listed if listed.count(i) > 1}),
        )
        if ids
    )
    # Renumbered by their place in the list, the segments keep their order. The void goes last.
    ids = np.array([*listed, 0])
    order = np.argsort(ids)
    places = order[np.searchsorted(ids[order], runs.values)]
    is_void = np.array([*(segment.category_id in void_ids for segment in segments), True])
    places[is_void[places]] = len(listed)
    found, masks = masks_by_value(
        runs.relabelled(places), omit=VOID_LABEL if is_truth else len(listed)
    )
    return map_table(
        runs,
        masks,
        np.array([*(segment.category_id for segment in segments), VOID_CODE])[found],
        flags=np.array([*(CROWD * bool(segment.iscrowd) for segment in segments), 0])[found],
        scores=np.array([*(1 if s.score is None else s.score for s in segments), 1.0])[found],
    )


def _wrong_areas(
    images: Sequence[Image], segments: Sequence[Sequence[Segment]], objects: SampleTable
) -> Iterator[str]:
    wrong = [
        f"segment {segment.id} of {image.id}"
        for index, image in enumerate(images)
        for segment, pixels in zip(segments[index], objects.rows(index)["area"], strict=False)
        if segment.area not in (None, pixels)
    ]
    if wrong:
        yield (
            f"The truth's JSON states other areas than its maps have ({some_names(wrong)}). The "
            "maps are used; panopticapi uses the JSON, and so may differ."
        )
