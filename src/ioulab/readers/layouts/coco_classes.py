"""COCO's JSON as label maps, in which each object's pixels have its category."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from ioulab.array_types import Indices
from ioulab.config.source import Source
from ioulab.counting.matching.masks import Masks
from ioulab.counting.runs import NO_PREDICTION
from ioulab.errors import input_error
from ioulab.readers.coco_schema import SEGMENTATION, CocoDocument, Rle, decode_coco
from ioulab.readers.drawing import compressed, drawn
from ioulab.readers.file_groups import GroupEntry
from ioulab.readers.layouts.assembled import Assembled, MaskListing, Opener
from ioulab.readers.layouts.images import ids_of_images
from ioulab.readers.layouts.numbering import number_classes
from ioulab.readers.layouts.painting import LabelSpans, painted_mask
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry, SourceFile

_Object = tuple[int, str, bytes]  # its label, the name of its category, and its segmentation


@dataclass(frozen=True, slots=True)
class _AnnotatedImage(Assembled):
    objects: Sequence[_Object] = field(kw_only=True, hash=False)
    shape: tuple[int, int] = field(kw_only=True)

    def mask(self, source: Source, open_part: Opener) -> Mask:
        try:
            layers = [LabelSpans(label, self._spans(outline)) for label, _, outline in self.objects]
        except (ValueError, msgspec.DecodeError) as error:
            raise input_error(
                self,
                f"has an object with a bad segmentation: {error}",
                "give each object COCO polygons or run lengths of its image's size; for boxes, "
                "choose --task boxes.",
            ) from None
        names = {name: label for label, name, _ in self.objects if label != NO_PREDICTION}
        return painted_mask(self, self.shape, layers, source, names=names, by_columns=True)

    def _spans(self, segmentation: bytes) -> Indices:
        if not (given := SEGMENTATION.decode(segmentation or b"null")):
            raise ValueError("it has none")
        if isinstance(given, Rle) and given.size != self.shape:
            raise ValueError(f"its size is {list(given.size)}, and its image's {list(self.shape)}")
        if not isinstance(given, Rle):
            text = drawn(given, self.shape)
        elif isinstance(given.counts, str):
            text = given.counts.encode()
        else:
            text = compressed(given.counts, self.shape)
        masks = Masks.decoded([text])
        if masks.totals[0] != math.prod(self.shape):
            raise ValueError("its run lengths do not add up to its size")
        return masks.spans


def list_coco_images(file: SourceFile, source: Source, encoding: str | None) -> MaskListing:
    document = decode_coco(file, encoding).document
    _check_document(file, document)
    names = {
        known.id: str(known.id if known.name is None else known.name)
        for known in document.categories
    }
    used = sorted({annotation.category_id for annotation in document.annotations})
    if unlisted := [code for code in used if code not in names and document.categories]:
        cause = f"has objects of the category {unlisted[0]}, which it does not list"
        raise input_error(file, cause, "add it to the categories.")
    # Categories of one name are one class, under the first id.
    ids = {names.get(code, str(code)): code for code in reversed(used)}
    labels, notes = number_classes(ids, source, ids)
    objects: dict[int | str, list[_Object]] = {image.id: [] for image in document.images}
    for annotation in document.annotations:
        if annotation.image_id not in objects:
            cause = f"has an object of the image {annotation.image_id!r}, which it does not list"
            raise input_error(file, cause, "add it to the images, with an id of the same type.")
        name = names.get(annotation.category_id, str(annotation.category_id))
        label = NO_PREDICTION if annotation.ignore else labels[name]
        objects[annotation.image_id].append((label, name, bytes(annotation.segmentation)))
    files = [
        image.file_name or (image.coco_url or str(image.id)).rpartition("/")[2]
        for image in document.images
    ]
    if min(len(set(files)), len(objects)) < len(files):
        raise input_error(file, "lists an image twice", "give each its own id and file_name.")
    sample_ids = ids_of_images(files, source, notes)
    entries: dict[str, Entry] = {}
    for image, name in zip(document.images, files, strict=True):
        if not (image.height and image.width):
            raise input_error(file, f"gives no size for {name}", "add its width and height.")
        if (sample_id := sample_ids.get(name)) is not None:
            content = {"objects": objects[image.id], "shape": (image.height, image.width)}
            location = f"{file}, image {sample_id}"
            entries[sample_id] = GroupEntry(sample_id, location, (), _AnnotatedImage, content)
    if any(annotation.iscrowd for annotation in document.annotations):
        notes.append(f"The crowd regions of {file} are scored as pixels of their category.")
    if any(annotation.score and annotation.score < 1 for annotation in document.annotations):
        notes.append(f"The scores in {file} are not used: every object is drawn, however unsure.")
    if any(image.not_exhaustive_category_ids for image in document.images):
        notes.append(f"{file} says that it omits some objects, whose pixels count as background.")
    return MaskListing(entries, notes)


def _check_document(file: SourceFile, document: CocoDocument) -> None:
    if not document.images:
        raise input_error(
            file,
            "lists no images, whose names and sizes are needed to draw label maps",
            "give COCO annotations; a list of results is scored with --task instances or boxes.",
        )
    if any(annotation.segments_info is not None for annotation in document.annotations):
        raise input_error(
            file,
            "is COCO panoptic's JSON, whose pixels are in PNG files of segment ids",
            "choose --task panoptic, or convert it with panopticapi's "
            "panoptic2semantic_segmentation.py.",
        )
