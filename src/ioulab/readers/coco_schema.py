"""The parts of COCO's, LVIS's and COCO panoptic's JSON that matter, and how to decode them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats
from ioulab.readers.files import SourceFile
from ioulab.readers.json_files import json_bytes, parsing_json
from ioulab.readers.json_records import numeric_columns

Id = int | str
Number = Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)]
Pixels = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Flag = bool | int | None

NO_CATEGORY = -(2**60)
_RESULTS_AT_ONCE = 512  # larger pieces are slower, as they keep the garbage collector busy


class Result(msgspec.Struct, gc=False):
    """Kept lean, since there may be millions. A segmentation is decoded only if it is needed."""

    image_id: Id
    category_id: Number = NO_CATEGORY
    bbox: tuple[float, ...] | None = None
    score: float = math.nan
    segmentation: msgspec.Raw = msgspec.Raw()
    # Not COCO's, but Ultralytics, SAHI and custom scripts write them.
    file_name: Id | None = None
    category_name: Id | None = None
    confidence: float | None = None
    obb: tuple[float, ...] | None = None  # hotcoco's rotated box: centre, size and radians
    poly: Any = None  # Ultralytics' four corners; other tools may mean something else by it


class Annotation(Result, gc=False):
    id: Id | None = None
    area: float | list[float] | None = None  # pycocotools' area() of a list of masks gives a list
    iscrowd: Flag = None
    ignore: Flag = None
    difficult: Flag = None
    attributes: Any = None  # CVAT's
    bbox_mode: Id | None = None  # Detectron2's
    segments_info: "list[Segment] | None" = None


class Segment(msgspec.Struct, gc=False):
    id: Number
    category_id: Number
    iscrowd: Flag = None
    area: float | None = None
    score: float | None = None


class CocoImage(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    coco_url: str | None = None  # LVIS v1 names its images by this alone
    height: Pixels | None = None
    width: Pixels | None = None
    neg_category_ids: tuple[Number, ...] | None = None
    not_exhaustive_category_ids: tuple[Number, ...] = ()


class CocoCategory(msgspec.Struct, gc=False):
    id: Number
    name: str | int | None = None
    supercategory: Any = None
    isthing: Flag = None
    frequency: str | None = None


class CocoDocument(msgspec.Struct, gc=False):
    annotations: list[Annotation]
    images: list[CocoImage] = []
    categories: list[CocoCategory] = []


class Rle(msgspec.Struct, gc=False):
    size: tuple[Pixels, Pixels]
    counts: str | list[Pixels]


Segmentation = Rle | list[list[float]] | None
SEGMENTATION = msgspec.json.Decoder(Segmentation, strict=False)


class NumberLists(NamedTuple):
    """A list of numbers for each entry. One that lacks the field has none."""

    lengths: NDArray[np.int64]
    numbers: NDArray[np.float64]  # end to end, or a row for each list if all are equally long

    @classmethod
    def of(cls, entries: Sequence[Result], field: str) -> "NumberLists":
        lists = list(map(attrgetter(field), entries))
        if not any(lists):
            return cls(np.zeros(len(lists), np.int64), np.empty(0))
        lists = lists if all(lists) else [numbers or () for numbers in lists]
        try:
            lengths = np.fromiter(map(len, lists), np.int64, len(lists))
            return cls(lengths, np.fromiter(chain.from_iterable(lists), np.float64, lengths.sum()))
        except (TypeError, ValueError, OverflowError):
            raise msgspec.ValidationError(f"each `{field}` must be a list of numbers") from None


@dataclass(frozen=True)
class Content:
    """A file's entries as columns. A list of results has an empty `document`."""

    document: CocoDocument
    image_ids: list[Id]  # each once, or once for each file name that its entries state
    file_names: list[Id | None]  # for each of `image_ids`
    class_names: dict[int, Id | None]  # by category id, if the entries state them
    images: NDArray[np.int64]  # each entry's position in `image_ids`
    categories: NDArray[np.int64]
    scores: NDArray[np.float64]
    lists: dict[str, NumberLists]  # by field, such as bbox
    segmentations: list[msgspec.Raw]

    @classmethod
    def of(
        cls, document: CocoDocument, pieces: Iterable[Sequence[Result]], fields: Sequence[str]
    ) -> "Content":
        position: dict[Id | tuple[Id, Id], int] = defaultdict(count().__next__)
        columns, segmentations, class_names = [], list[msgspec.Raw](), dict[int, Id | None]()
        lists: dict[str, list[NumberLists]] = {field: [] for field in fields}
        for piece in pieces:
            for field in fields:
                lists[field].append(NumberLists.of(piece, field))
            segmentations += map(attrgetter("segmentation"), piece)
            if piece and piece[0].category_name is not None:
                class_names.update(map(attrgetter("category_id", "category_name"), piece))
            keys = [(e.image_id, e.file_name) if e.file_name else e.image_id for e in piece]
            columns.append(
                (
                    np.fromiter(map(position.__getitem__, keys), np.int64),
                    np.fromiter(map(attrgetter("category_id"), piece), np.int64),
                    _scores(piece),
                )
            )
        images, categories, scores = _joined(columns)
        ids = [key[0] if isinstance(key, tuple) else key for key in position]
        names = [key[1] if isinstance(key, tuple) else None for key in position]
        whole = {field: NumberLists(*_joined(parts)) for field, parts in lists.items()}
        return cls(
            document, ids, names, class_names, images, categories, scores, whole, segmentations
        )


def _joined(pieces: Iterable[Iterable[NDArray[Any]]]) -> Iterator[NDArray[Any]]:
    return map(np.concatenate, zip(*pieces, strict=True))


def _scores(entries: Sequence[Result]) -> NDArray[np.float64]:
    scores = np.fromiter(map(attrgetter("score"), entries), np.float64)
    if np.isnan(scores).all():
        return np.array([entry.confidence for entry in entries], np.float64)
    return scores


def decode_coco(
    file: SourceFile, encoding: str | None = None, fields: Sequence[str] = ("bbox",)
) -> Content:
    """Decode annotations or results. `fields` names the lists of numbers to gather, like bbox."""
    data = json_bytes(file, encoding)
    remedy = "give COCO annotations, or a list of COCO results."
    if (columns := numeric_columns(data)) and (content := _of_plain_results(columns, fields)):
        return content
    with parsing_json(file, data, "COCO's JSON", remedy):
        whole = msgspec.json.decode(data, type=CocoDocument | list[msgspec.Raw], strict=False)
        if isinstance(whole, CocoDocument):
            return Content.of(whole, [whole.annotations], fields)
        return Content.of(CocoDocument([]), _pieces(whole), fields)


def _of_plain_results(columns: Mapping[str, Floats], fields: Sequence[str]) -> Content | None:
    """None unless each result has whole ids, a score and lists of numbers, and nothing else."""
    dimensions = {
        name: column.ndim for name, column in columns.items() if name in Result.__struct_fields__
    }
    lists = {name: columns[name] for name in fields if name in columns}
    if dimensions != {"image_id": 1, "category_id": 1, "score": 1} | dict.fromkeys(lists, 2):
        return None
    # An image's results usually follow each other, which leaves few ids to sort.
    image_of_row = columns["image_id"]
    starts = np.flatnonzero(np.append(True, image_of_row[1:] != image_of_row[:-1]))
    image_ids, image_of_run = np.unique(image_of_row[starts], return_inverse=True)
    if not (_are_whole(image_ids) and _are_whole(columns["category_id"])):
        return None
    images = np.repeat(image_of_run, np.diff(starts, append=len(image_of_row)))
    rows = {name: lists.get(name, np.empty((len(images), 0))) for name in fields}
    return Content(
        CocoDocument([]),
        image_ids.astype(np.int64).tolist(),
        file_names=[None] * len(image_ids),
        class_names={},
        images=images,
        categories=columns["category_id"].astype(np.int64),
        scores=columns["score"],
        lists={n: NumberLists(np.full(len(r), r.shape[1]), r) for n, r in rows.items()},
        segmentations=[msgspec.Raw()] * len(images),
    )


def _are_whole(ids: Floats) -> bool:
    return bool(max(ids.max(), -ids.min()) < 2**53 and (ids == np.rint(ids)).all())


def _pieces(entries: list[msgspec.Raw]) -> Iterator[list[Result]]:
    """Decode results in small batches, which takes far less memory than all at once."""
    decoder = msgspec.json.Decoder(list[Result], strict=False)
    for start in range(0, len(entries) or 1, _RESULTS_AT_ONCE):
        try:
            yield decoder.decode(b"[%b]" % b",".join(entries[start : start + _RESULTS_AT_ONCE]))
        except msgspec.ValidationError as error:  # its path counts from the start of the piece
            cause, _, path = str(error).partition("`$[")
            index, _, field = path.partition("]")
            raise msgspec.ValidationError(f"{cause}`$[{start + int(index)}]{field}") from None
