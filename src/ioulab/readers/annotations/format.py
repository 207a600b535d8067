"""What ioulab must know of an annotation format. `registry` lists them all."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from ioulab.config.detection import BoxFormat
from ioulab.errors import InputError, input_error
from ioulab.readers.annotations.model import Annotations, Request
from ioulab.readers.files import SourceFile
from ioulab.readers.text import opening

Files = Sequence[SourceFile]


@dataclass(frozen=True)
class AnnotationFormat:
    name: str
    extensions: tuple[str, ...]
    # Takes the files that it claimed, then all of the source's, including pictures and lists.
    read: Callable[[Files, Files, Request], Annotations]
    # Of the files with its extensions, those to read; none if they are in another format.
    claim: Callable[[Files, Request], Files] = lambda files, request: files
    # Whether the files hold masks, so that pictures beside them are photographs and not id maps.
    holds_masks: Callable[[Files], bool] = lambda files: False
    settings: Collection[str] = ()  # those of READING_SETTINGS and of a source that it heeds
    box_format: BoxFormat | None = None  # where the format itself fixes it
    has_file_per_image: bool = False
    is_one_file: bool = False  # a second file would be a second set of annotations
    is_for_polygons: bool = False  # no other task reads it


def first_lines(files: Files) -> Iterator[str]:
    """The first line of each file that has one, comments aside."""
    for file in (file for file in files if file.size):
        lines = map(str.strip, opening(file).splitlines())
        if line := next((line for line in lines if line and line[0] != "#"), None):
            yield line


def base_name(file: SourceFile) -> str:
    return file.name.rpartition("/")[2].lower()


def no_masks_error(request: Request) -> InputError:
    remedy = "use --task boxes, or give annotations with polygons or masks, such as COCO JSON."
    return input_error(request.source.path, "holds boxes, but the task scores masks", remedy)
