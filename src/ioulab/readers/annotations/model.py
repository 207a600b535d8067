"""One side's objects as its files have them, before they meet the other side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ioulab.config.detection import BoxFormat, Detection
from ioulab.config.source import Source
from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import InputError, Problem, refuse

Item = TypeVar("Item")
Result = TypeVar("Result")

VOID_CODE = -(2**62)  # the void's label until classes are resolved, since -1 may be a class
MAX_COORDINATE = 1e12
# Rounding and unclipped detections take relative boxes somewhat out of the unit square.
MAX_RELATIVE = 2.0
_MOST_PROBLEMS = 20


class Image(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    coco_id: int | str | None = None
    shape: tuple[int, ...] = ()  # height and width, or a volume's; empty if unknown
    grid: str = ""
    file: str = ""  # for an id map, with the stamp that tells whether to read it again
    stamp: str = ""
    absent: tuple[int, ...] | None = None  # LVIS: classes known not to be here
    partial: tuple[int, ...] = ()  # LVIS: classes that are not exhaustively annotated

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
    is_one_file: bool = False  # the source is the file of a single image, whose name is no matter
    is_relative: bool = False
    has_scores: bool = False
    area_source: str = "box"
    notes: list[str] = []


@dataclass(frozen=True)
class Annotations:
    """`objects` is as `counting.matching.objects` describes, but labelled with codes."""

    header: Header
    objects: SampleTable

    def changed(self, **of_header: Any) -> "Annotations":
        return Annotations(msgspec.structs.replace(self.header, **of_header), self.objects)


class Mapper(Protocol):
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
    map: Mapper = lambda function, items: list(map(function, items))
    # The shape of each true image by its COCO id, for results that are polygons.
    true_shapes: Callable[[], Mapping[int | str, tuple[int, ...]]] = dict
    previous: Annotations | None = None  # an earlier reading with the same settings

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
    """Like `refuse`, but a fault that half a million boxes share is not listed for each."""
    by_remedy: dict[str, list[Problem]] = {}
    for problem in islice(problems, 100_000):
        by_remedy.setdefault(problem.remedy, []).append(problem)
    for remedy, alike in by_remedy.items():
        if len(alike) > _MOST_PROBLEMS + 1:
            rest = f"and at least {len(alike) - _MOST_PROBLEMS:,} more"
            alike[_MOST_PROBLEMS:] = [Problem(rest, "likewise", remedy)]
    refuse(problem for alike in by_remedy.values() for problem in alike)


def as_xywh(numbers: NDArray[np.float64], box_format: BoxFormat) -> NDArray[np.float64]:
    first, second = numbers[:, :2], numbers[:, 2:]
    with np.errstate(all="ignore"):  # check_boxes words what is not finite
        if box_format == "xyxy":
            return np.hstack([first, second - first])
        return numbers if box_format == "xywh" else np.hstack([first - second / 2, second])


def check_boxes(boxes: NDArray[np.float64], where: Callable[[int], str], remedy: str) -> None:
    """Refuse boxes that are not boxes. `remedy` is for those of negative size."""
    if not len(boxes) or (np.abs(boxes).max() <= MAX_COORDINATE and boxes[:, 2:].min() >= 0):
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
) -> SampleTable:
    """Group objects by image. Within an image they keep their order."""
    owners = np.asarray(image_of_row, np.int64)
    given = {
        "label": np.asarray(labels, np.int64),
        **dict(zip(BOX, boxes.T, strict=True)),
        "area": boxes[:, 2] * boxes[:, 3] if areas is None else np.asarray(areas, np.float64),
        "score": np.asarray(scores, np.float64),
        "flags": np.asarray(flags, np.uint8),
        **({} if masks is None else {"mask": masks}),
    }
    order = np.argsort(owners, kind="stable")
    columns = {name: np.broadcast_to(column, len(owners))[order] for name, column in given.items()}
    return SampleTable(offsets_of(np.bincount(owners, minlength=images)), columns)


def coded(labels: Sequence[str]) -> tuple[list[int], dict[int, Category]]:
    """Codes for labels that were written as text, which are numbers if all of them are."""
    numbers = {label: _whole_number(label) for label in dict.fromkeys(labels)}
    if None in numbers.values():
        codes = {label: code for code, label in enumerate(sorted(numbers))}
        categories = {code: Category(label) for label, code in codes.items()}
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


def image_id(file_name: str) -> str:
    """The sample id of an image that an annotation file names."""
    path = file_name.replace("\\", "/").removeprefix("./")
    stem, dot, extension = path.rpartition(".")
    is_extension = dot and stem and extension[:1].isalpha() and extension.isalnum()
    return stem if is_extension and len(extension) <= 4 else path
