"""The images and classes of a file in COCO's JSON."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.tables import numbered
from ioulab.errors import Problem, input_error
from ioulab.labels.names import plain_name
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import Category, Header, Image, Request, image_id, refuse_some
from ioulab.readers.coco_schema import CocoCategory, CocoImage, Content, Id
from ioulab.readers.files import SourceFile

_FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}


def coco_header(
    file: SourceFile, content: Content, codes: NDArray[np.int64], request: Request
) -> tuple[Header, NDArray[np.int64]]:
    """The images and classes, and the position of each entry's image."""
    document = content.document
    if request.is_truth and not document.images:
        remedy = "give the annotations first and the predictions second."
        raise input_error(file, "lists no images, as the truth must", remedy)
    listed, ids = (document.images, content.image_ids) if document.images else _of_results(content)
    listed.sort(key=lambda image: (isinstance(image.id, str), image.id))
    position = {image.id: index for index, image in enumerate(listed)}
    used = numbered(codes)[0].tolist()
    categories = _categories(document.categories, used) or {
        code: Category(_name(content.class_names.get(code)), code) for code in used
    }
    remedy = "list every image and category once, under the id that its annotations use."
    refuse_some(
        Problem(str(file), f"{cause}: {some_names(list(map(repr, culprits)), 5)}", remedy)
        for cause, culprits in (
            ("repeats image ids", repeated([image.id for image in listed])),
            ("repeats category ids", repeated([c.id for c in document.categories])),
            ("annotates images that it does not list", sorted(set(ids) - set(position), key=str)),
            ("uses categories that it does not list", [c for c in used if c not in categories]),
        )
        if culprits
    )
    names = [image_id(i.file_name or (i.coco_url or "").rpartition("/")[2]) for i in listed]
    has_names = all(names) and len(set(names)) == len(names)
    images = [
        Image(
            name if has_names else str(image.id),
            image.id,
            (image.height, image.width) if image.height and image.width else (),
            absent=image.neg_category_ids,
            partial=image.not_exhaustive_category_ids,
        )
        for name, image in zip(names, listed, strict=True)
    ]
    header = Header(
        "coco" if document.images else "coco-results",
        images,
        categories,
        declares_classes=bool(document.categories),
        names_images=has_names and bool(names),
        numbering="ultralytics" if _is_from_ultralytics(content) else "ids",
    )
    return header, np.array([position[coco_id] for coco_id in ids], np.int64)[content.images]


def repeated(ids: Sequence[Id]) -> list[Id]:
    if len(set(ids)) == len(ids):  # which is far quicker than counting
        return []
    return [coco_id for coco_id, count in Counter(ids).items() if count > 1]


def _of_results(content: Content) -> tuple[list[CocoImage], list[Id]]:
    """The images of a list of results, and the one for each of `content.image_ids`."""
    ids, names = content.image_ids, content.file_names
    # The file names of panoptic results are those of their maps.
    if None in names or any(entry.segments_info for entry in content.document.annotations):
        return [CocoImage(coco_id) for coco_id in dict.fromkeys(ids)], ids
    if repeated(ids):  # as when every image_id is 0, or 1.jpg lies beside 01.jpg
        ids = list(map(str, names))
    by_id = dict(zip(ids, names, strict=True))
    return [CocoImage(coco_id, str(name)) for coco_id, name in by_id.items()], ids


def _is_from_ultralytics(content: Content) -> bool:
    """It writes each picture's name, and as its id the stem, which is a number if it can be."""
    if content.document.annotations:
        return False
    stems = (image_id(str(name or "")) for name in content.file_names)
    return all(
        stem and (stem.lstrip("0") or "0" if isinstance(coco_id, int) else stem) == str(coco_id)
        for coco_id, stem in zip(content.image_ids, stems, strict=True)
    )


def _categories(listed: list[CocoCategory], used: Sequence[int]) -> dict[int, Category]:
    listed = sorted(listed, key=attrgetter("id"))
    if _starts_with_parent(listed) and listed[0].id not in used:
        listed = listed[1:]
    return {c.id: Category(_name(c.name), c.id, _kind(c)) for c in listed}


def _starts_with_parent(listed: list[CocoCategory]) -> bool:
    """Roboflow adds the project as category 0, which is the supercategory of all the others."""
    return (
        len(listed) > 1
        and (listed[0].id, listed[0].supercategory) == (0, "none")
        and all(other.supercategory == listed[0].name for other in listed[1:])
    )


def _name(given: Id | None) -> str | None:
    return None if given is None else plain_name(str(given))


def _kind(category: CocoCategory) -> str | None:
    if category.isthing is None:
        return _FREQUENCIES.get(category.frequency or "")
    return "things" if category.isthing else "stuff"
