"""One side's objects as its files have them, before `alignment` pairs the two sides."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ioulab.config.detection import BoxFormat, Detection
from ioulab.config.source import Source
from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import InputError, Problem, refuse
from ioulab.labels.names import plain_name

Item = TypeVar("Item")
Result = TypeVar("Result")
Form = Literal["boxes", "masks", "polygons"]  # what is scored of each object

VOID_CODE = -(2**62)  # the void's label until classes are resolved, since -1 may be a class
MAX_COORDINATE = 1e12
# Rounding and unclipped detections take relative boxes somewhat out of the unit square.
MAX_RELATIVE = 2.0
_TELLING_COUNT = 20  # this many boxes are unlikely to share a property by chance
MOST_COUNTED = 100_000  # no messages are built for problems beyond this many


class Image(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    coco_id: int | str | None = None
    shape: tuple[int, ...] = ()  # height and width, or a volume's; empty if unknown
    grid: str = ""
    file: str = ""  # for an id map, with the stamp that tells whether to read it again
    stamp: str = ""
    absent: tuple[int, ...] | None = None  # LVIS: classes known not to be here
    partial: tuple[int, ...] = ()  # LVIS: classes that are not exhaustively annotated
    notes: tuple[str, ...] = ()  # for an id map: warnings, each of which follows the file's name
    stated_id: str = ""  # the picture that its annotation file names, if not the file's namesake

    @property
    def layout(self) -> tuple[int, ...]:
        """The shape over which its masks run."""
        return self.shape[::-1] if len(self.shape) == 2 else self.shape


class Category(msgspec.Struct, frozen=True, omit_defaults=True):
    """A class as the files know it: by name, by number, or by both."""

    name: str | None = None
    number: int | None = None
    kind: str | None = None  # things, stuff, rare, common or frequent

    def __str__(self) -> str:
        return str(self.number) if self.name is None else self.name


ANY_OBJECT = Category("object")  # the one class of id maps that hold no classes


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    format: str
    images: list[Image]  # in the order that breaks ties
    categories: dict[int, Category]  # by the code in the objects' `label`
    declares_classes: bool = False  # False if the classes are merely those that occur
    names_images: bool = True  # False if they go by their COCO ids alone
    is_one_file: bool = False  # the source is the file of a single image, and pairs under any name
    is_relative: bool = False
    has_scores: bool = False
    area_source: str = "box"
    notes: list[str] = []
    # What class numbers mean: ids, labels that may be names, or places in a list from 0 or from 1.
    numbering: Literal["ids", "labels", "yolo", "ultralytics"] = "ids"
    is_one_based: bool = False  # its format counts pixels from 1, and they are left as written
    long_lines: Literal["", "polygons", "keypoints"] = ""  # what YOLO's lines held beyond boxes
    subset: str = ""  # the part of the dataset that was read, if not all of it
    unused_settings: list[str] = []  # given by the user, but without effect on this side
    crs: str = ""  # the coordinate system of polygons that lie on a map


@dataclass(frozen=True)
class Annotations:
    """`objects` is as `counting.matching.objects` describes, but labelled with codes.

    A crowd with `VOID_CODE` is a region to ignore. Where boxes are relative, `mask` holds a
    polygon's coordinates as float64, since it cannot be drawn until its image's size is known.
    """

    header: Header
    objects: SampleTable

    def changed(self, **of_header: Any) -> "Annotations":
        return Annotations(msgspec.structs.replace(self.header, **of_header), self.objects)

    def noting(self, *notes: str) -> "Annotations":
        return self.changed(notes=[*self.header.notes, *notes])


class MapOnWorkers(Protocol):
    def __call__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]: ...


@dataclass(frozen=True)
class Request:
    """What to read, and how."""

    source: Source
    is_truth: bool
    wants_masks: bool
    settings: Detection
    void: frozenset[int | str] = frozenset()  # ids, class numbers or class names, for id maps
    encoding: str | None = None  # of the text files that are not Unicode
    map: MapOnWorkers = lambda function, items: list(map(function, items))
    # The shape of each true image by its COCO id, for results that are polygons.
    true_shapes: Callable[[], Mapping[int | str, tuple[int, ...]]] = dict
    previous: Annotations | None = None  # an earlier reading with the same settings
    wants_polygons: bool = False

    @property
    def form(self) -> Form:
        return "masks" if self.wants_masks else "polygons" if self.wants_polygons else "boxes"

    @property
    def box_format_setting(self) -> str:
        """The setting that speaks of this side's boxes in particular."""
        return "truth_box_format" if self.is_truth else "box_format"

    @property
    def mask_area_source(self) -> str:
        """What gives a mask its area, where its file states neither an area nor a box."""
        return "box" if self.settings.area == "box" and not self.is_truth else "mask"

    def each(self, read: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Read the items on the workers, and raise the problems of all of them at once."""
        results = self.map(_Attempt(read), items)
        failures = (result for result in results if isinstance(result, InputError))
        refuse_some(problem for failure in failures for problem in failure.problems)
        return results


@dataclass(frozen=True)
class _Attempt:
    read: Callable[[Any], Any]

    def __call__(self, item: Any) -> Any:
        try:
            return self.read(item)
        except InputError as error:
            return InputError(*error.problems)


def refuse_some(problems: Iterable[Problem]) -> None:
    """Like `refuse`, but stops counting early, since millions of boxes may share a fault."""
    counted = list(islice(problems, MOST_COUNTED))
    if len(counted) == MOST_COUNTED:
        cause = f"only the first {MOST_COUNTED:,} are counted"
        counted.append(Problem("further problems", cause, "mend those above, and run again."))
    refuse(counted)


def as_xywh(numbers: NDArray[np.float64], box_format: BoxFormat) -> NDArray[np.float64]:
    first, second = numbers[:, :2], numbers[:, 2:]
    with np.errstate(all="ignore"):  # check_boxes reports what is not finite
        if box_format == "xyxy":
            return np.hstack([first, second - first])
        return numbers if box_format == "xywh" else np.hstack([first - second / 2, second])


def corners_doubt(numbers: NDArray[np.float64], box_format: BoxFormat, place: str) -> str | None:
    """A sentence to start a warning, if boxes that are read as sizes all look like two corners."""
    is_telling = box_format != "xyxy" and len(numbers) >= _TELLING_COUNT
    if not (is_telling and (numbers[:, 2:] >= numbers[:, :2]).all()):
        return None
    return (
        f"The boxes of {place} are read as {box_format}, but in all {len(numbers):,} the last two "
        "numbers are at least the first two, as in xyxy."
    )


def check_boxes(boxes: NDArray[np.float64], where: Callable[[int], str], remedy: str) -> None:
    """Refuse boxes that are not boxes. `remedy` is for those of negative size."""
    if not len(boxes) or (
        max(boxes.max(), -boxes.min()) <= MAX_COORDINATE and boxes[:, 2:].min() >= 0
    ):
        return
    is_wild = ~(np.abs(boxes).max(1) <= MAX_COORDINATE)
    refuse_some(
        Problem(where(row), f"has a coordinate beyond ±{MAX_COORDINATE:g}", "correct the box.")
        if is_wild[row]
        else Problem(where(row), "has a negative width or height", remedy)
        for row in np.flatnonzero(is_wild | (boxes[:, 2:] < 0).any(1)).tolist()
    )


def object_table(
    images: int,
    image_of_row: ArrayLike,
    labels: ArrayLike,
    boxes: NDArray[np.float64],
    *,
    scores: ArrayLike = 1.0,
    flags: ArrayLike = 0,
    areas: ArrayLike | None = None,
    masks: NDArray[np.object_] | None = None,
    polygons: NDArray[np.object_] | None = None,
) -> SampleTable:
    """Group objects by image. Within an image they keep their order.

    The boxes of polygons, and by default their areas, are left to `finished_polygons`.
    """
    if polygons is not None and areas is None:
        areas = np.nan
    owners = np.asarray(image_of_row, np.int64)
    given = {
        "label": np.asarray(labels, np.int64),
        **dict(zip(BOX, boxes.T, strict=True)),
        "area": boxes[:, 2] * boxes[:, 3] if areas is None else np.asarray(areas, np.float64),
        "score": np.asarray(scores, np.float64),
        "flags": np.asarray(flags, np.uint8),
        **({} if masks is None else {"mask": masks}),
        **({} if polygons is None else {"polygon": polygons}),
    }
    columns = {
        name: np.ascontiguousarray(column)
        if column.shape == owners.shape
        else np.full(len(owners), column)
        for name, column in given.items()
    }
    if (owners[1:] < owners[:-1]).any():
        order = np.argsort(owners, kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    return SampleTable(offsets_of(np.bincount(owners, minlength=images)), columns)


def coded(labels: Sequence[str]) -> tuple[list[int], dict[int, Category]]:
    """Codes for labels that were written as text, which are numbers if all of them are."""
    numbers = {label: _whole_number(label) for label in dict.fromkeys(labels)}
    if None in numbers.values():
        by_name = {name: code for code, name in enumerate(sorted(set(map(plain_name, numbers))))}
        codes = {label: by_name[plain_name(label)] for label in numbers}
        categories = {code: Category(name) for name, code in by_name.items()}
    else:
        codes = {label: number or 0 for label, number in numbers.items()}
        categories = {number: Category(number=number) for number in sorted(codes.values())}
    return [codes[label] for label in labels], categories


def _whole_number(label: str) -> int | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 and "_" not in label else None


def image_shape(height: float | None, width: float | None) -> tuple[int, ...]:
    """Empty if unknown: labelling tools write 0 where they could not open the image."""
    if height and width and all(1 <= side < 2**31 for side in (height, width)):
        return round(height), round(width)
    return ()


def image_id(file_name: str) -> str:
    """The sample id of an image that an annotation file names."""
    path = file_name.replace("\\", "/").removeprefix("./")
    stem, dot, extension = path.rpartition(".")
    is_extension = dot and stem and extension[:1].isalpha() and extension.isalnum()
    return stem if is_extension and len(extension) <= 4 else path


def named_image(sample_id: str, shape: tuple[int, ...], stated_name: str | None) -> Image:
    """The image of an annotation file that also states its picture's file name."""
    stated = image_id((stated_name or "").strip()).rpartition("/")[2]
    is_namesake = stated == sample_id.rpartition("/")[2]
    return Image(sample_id, shape=shape, stated_id="" if is_namesake else stated)


def images_named(names: Sequence[str]) -> tuple[list[Image], list[int]]:
    """The images that rows name, in order of their ids, and the position of each row's."""
    ids = {name: image_id(name) for name in set(names)}
    position = {sample_id: index for index, sample_id in enumerate(sorted(set(ids.values())))}
    return [Image(sample_id) for sample_id in position], [position[ids[name]] for name in names]
