"""The pictures behind annotations: their sizes, and those that nobody annotated."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import msgspec
from PIL import Image as Picture

from ioulab.errors import input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import Annotations, Image, Request, image_id
from ioulab.readers.files import SourceFile, list_files, split_extension
from ioulab.readers.formats.orientation import ORIENTATION_TAG
from ioulab.readers.headings import HEIGHT, SAMPLE, WIDTH
from ioulab.readers.numbers import parse_integer
from ioulab.readers.pairing import pair_samples
from ioulab.readers.source_file import reading
from ioulab.readers.spreadsheet import read_sheet

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2", ".mpo")
_ROLES = ("images", "labels", "jpegimages", "annotations")
_QUARTER_TURNS = (5, 6, 7, 8)

_Shapes = Mapping[str, tuple[int, ...]]


def list_sizes(sizes: tuple[int, int] | str | None) -> list[SourceFile]:
    """The files that the setting `image_sizes` names."""
    return list_files(sizes, PICTURES) if isinstance(sizes, str) else []


def with_declared_sizes(annotations: Annotations, request: Request) -> Annotations:
    """Images whose size is still unknown get it from the setting `image_sizes`."""
    images = annotations.header.images
    shapes = declared_shapes(images, request)
    annotations = annotations.changed(images=_filled(images, shapes))
    if differing := [i.id for i in images if i.shape and shapes.get(i.id, i.shape) != i.shape]:
        return annotations.noting(
            f"--image-sizes is not used for {len(differing):,} images, since the truth gives them "
            f"another size: {some_names(differing)}."
        )
    return annotations


def declared_shapes(images: Sequence[Image], request: Request) -> _Shapes:
    """By image id, from the setting `image_sizes`."""
    sizes = request.settings.image_sizes
    if not isinstance(sizes, str):
        return {image.id: sizes[::-1] for image in images} if sizes else {}
    files = list_sizes(sizes)
    if not files:
        remedy = "give WIDTHxHEIGHT, a folder of the images, or a table of id, width and height."
        raise input_error(sizes, "holds no images", remedy)
    if files[0].name.lower().endswith(PICTURES):
        return _picture_shapes(images, files, request)
    sheet = read_sheet(sizes, WIDTH, encoding=request.encoding)
    ids = map(image_id, sheet.column(sheet.require(*SAMPLE)))
    heights, widths = sheet.parsed_columns((sheet.require(*HEIGHT), sheet.require(*WIDTH)), _side)
    listed = dict(zip(ids, zip(heights, widths, strict=True), strict=True))
    matches = pair_samples([image.id for image in images], listed).matches
    return {sample_id: listed[name] for sample_id, name in matches.items()}


def with_picture_sizes(
    images: Sequence[Image], files: Sequence[SourceFile], request: Request
) -> list[Image]:
    """Images whose size is unknown get it from the picture of their name among the files."""
    return _filled(images, _picture_shapes(images, files, request))


def unannotated_note(
    images: Sequence[Image], files: Sequence[SourceFile], request: Request
) -> Iterator[str]:
    """Labelling tools save no file for an empty picture, but nor for one that nobody opened."""
    if not request.is_truth:
        return
    stated = {image.stated_id for image in images}
    folders = {without_role(image.id).rpartition("/")[0] for image in images}
    pictures = [name for name in _pictures(files) if name.rpartition("/")[0] in folders]
    pairing = pair_samples([without_role(image.id) for image in images], pictures)
    if extra := [name for name in pairing.extra if name.rpartition("/")[2] not in stated]:
        yield (
            f"{len(extra):,} pictures in {request.source.path} have no annotation file, and are "
            f"not scored: {some_names(extra)}. If they are background images, give each a file "
            "without objects, so that detections on them count as false."
        )


def without_role(path: str) -> str:
    """YOLO keeps labels/val/a.txt beside images/val/a.jpg."""
    *folders, name = path.split("/")
    return "/".join([*(folder for folder in folders if folder.lower() not in _ROLES), name])


def picture_shape(stream: IO[bytes]) -> tuple[int, int]:
    """Height and width as a labelling tool shows them, which is after EXIF's rotation."""
    with Picture.open(stream) as picture:
        width, height = picture.size
        has_exif = "exif" in picture.info  # looking further would decode a whole PNG
        is_turned = has_exif and picture.getexif().get(ORIENTATION_TAG) in _QUARTER_TURNS
    return (width, height) if is_turned else (height, width)


def _pictures(files: Sequence[SourceFile]) -> dict[str, SourceFile]:
    return {
        without_role(split_extension(file.name)[0]): file
        for file in files
        if file.name.lower().endswith(PICTURES)
    }


def _picture_shapes(
    images: Sequence[Image], files: Sequence[SourceFile], request: Request
) -> _Shapes:
    pictures = _pictures(files)
    unsized = {without_role(image.id): image.id for image in images if not image.shape}
    matches = pair_samples(unsized, pictures).matches
    shapes = request.each(_file_shape, [pictures[name] for name in matches.values()])
    return dict(zip(map(unsized.__getitem__, matches), shapes, strict=True))


def _file_shape(file: SourceFile) -> tuple[int, int]:
    with file.open() as stream, reading(file, "image"):
        return picture_shape(stream)


def _filled(images: Sequence[Image], shapes: _Shapes) -> list[Image]:
    return [
        msgspec.structs.replace(image, shape=image.shape or shapes.get(image.id, ()))
        for image in images
    ]


def _side(cell: str) -> int:
    if not 0 < (side := parse_integer(cell)) < 2**31:
        raise ValueError("is not a size in pixels")
    return side
