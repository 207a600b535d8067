"""Objects that are given in Python, as dictionaries or id maps, perhaps a batch at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ioulab.counting.tables import Rows, SampleTable
from ioulab.errors import input_error
from ioulab.readers.annotations.dictionaries import describe_dictionaries, read_dictionaries
from ioulab.readers.annotations.id_maps import describe_instance_maps, read_instance_maps
from ioulab.readers.annotations.model import Annotations, Image, Request
from ioulab.readers.annotations.polygons import masks_error


class HeldImage(NamedTuple):
    """One image's objects, which no longer need the arrays that they came in."""

    image: Image
    objects: Rows
    is_id_map: bool


def hold(contents: Mapping[str, Any], request: Request) -> dict[str, HeldImage]:
    """Read dictionaries or id maps, by sample id. Those that are held already stay as they are."""
    if all(isinstance(content, HeldImage) for content in contents.values()):
        return dict(contents)
    are_id_maps = _are_id_maps([not isinstance(c, Mapping) for c in contents.values()], request)
    if are_id_maps and request.wants_polygons:
        raise masks_error(request)
    images, objects = (read_instance_maps if are_id_maps else read_dictionaries)(contents, request)
    return {
        image.id: HeldImage(image, objects.rows(at), are_id_maps) for at, image in enumerate(images)
    }


def annotations_of_held(held: Sequence[HeldImage], request: Request) -> Annotations:
    """From all the images of a side."""
    images, objects, is_id_map = zip(*held, strict=True)
    describe = describe_instance_maps if _are_id_maps(is_id_map, request) else describe_dictionaries
    annotations = describe(list(images), SampleTable.of(objects), request)
    return annotations.changed(is_one_file=[image.id for image in images] == ["0"])


def _are_id_maps(is_id_map: Sequence[bool], request: Request) -> bool:
    if any(is_id_map) != all(is_id_map):
        remedy = "give all its images in one form."
        raise input_error(request.source.path, "holds both dictionaries and id maps", remedy)
    return is_id_map[0]
