"""What a prediction's class numbers stand for, which depends on the tool that wrote them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from ioulab.counting.tables import SampleTable, numbered
from ioulab.errors import InputError
from ioulab.readers.annotations.classes import ObjectClasses
from ioulab.readers.annotations.model import Category, Header
from ioulab.readers.annotations.object_tables import labelled, sampled_agreement

# COCO's 80 classes have the ids 1 to 90 but for these.
_COCO_IDS = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
_AS_IDS = "--prediction-map label-ids takes them for the truth's own numbers."

_Resolved = tuple[dict[int, int], list[str]]  # the class of each code, and warnings


@dataclass(frozen=True)
class _Numbering:
    category: Callable[[int, ObjectClasses], Category | None]
    meaning: str  # what the numbers then do
    remedy: str = ""  # how to ask for it


_AS_GIVEN = _Numbering(lambda number, classes: Category(number=number), "")
_FROM_0 = _Numbering(
    lambda number, classes: classes.at_place(number),
    "count the classes from 0",
    "--prediction-map train-ids",
)
_FROM_1 = _Numbering(
    lambda number, classes: classes.at_place(number - 1),
    "count the classes from 1",
    "--prediction-map reduce-zero",
)
_NAMES = _Numbering(
    lambda number, classes: Category(str(number)) if classes.is_class(str(number)) else None,
    "be the names of classes",
)
_OF_COCO = _Numbering(
    lambda number, classes: (
        classes.at_place(_COCO_IDS.index(number))
        if number in _COCO_IDS
        and len(classes.names) == len(_COCO_IDS)
        and "person" in classes.names[:1]
        else None
    ),
    "be COCO's ids, from 1 to 90",
)
# What each kind of file means by a number, in order of likelihood.
_MEANT = {
    "ids": (_AS_GIVEN, _OF_COCO),
    "labels": (_NAMES, _AS_GIVEN),
    "yolo": (replace(_FROM_0, meaning=f"{_FROM_0.meaning}, as in YOLO"), _AS_GIVEN),
    "ultralytics": (
        _OF_COCO,
        replace(_FROM_1, meaning=f"{_FROM_1.meaning}, as Ultralytics writes them (reduce-zero)"),
        _AS_GIVEN,
    ),
}


def predicted_classes(
    true: SampleTable, predicted: SampleTable, header: Header, classes: ObjectClasses, place: str
) -> _Resolved:
    """`true` is labelled with classes and `predicted` with codes, in the same units.

    Each kind of file has a list of likely numberings. The first is taken, unless the boxes show
    that another on the list is right. A numbering outside the list is only suggested.
    """
    used = _used_categories(predicted, header, classes)
    if classes.has_prediction_map or any(c.name or c.number is None for c in used.values()):
        return classes.of_prediction(used, place)
    meant = _MEANT[header.numbering]
    if classes.are_declared and header.numbering != "ultralytics":
        meant = (_AS_GIVEN, *(numbering for numbering in meant if numbering in (_NAMES, _OF_COCO)))
    readings = dict(_readings((*meant, _FROM_0, _FROM_1), used, classes, place))
    possible = [numbering for numbering in meant if numbering in readings]
    if not possible:
        return classes.of_prediction(used, place)
    fitting = list(readings)
    if len({tuple(labels.items()) for labels, _ in readings.values()}) > 1:
        fitting = [
            numbering
            for numbering, (class_of_code, _) in readings.items()
            if _fits(true, labelled(predicted, class_of_code))
        ]
    chosen = next((numbering for numbering in possible if numbering in fitting), possible[0])
    labels, warnings = readings[chosen]
    if _AS_GIVEN not in readings or readings[_AS_GIVEN][0] != labels:
        warnings.append(f"The class numbers in {place} are taken to {chosen.meaning}. {_AS_IDS}")
    if fitting and chosen not in fitting:
        warnings.append(
            f"Most detections in {place} that fit a true object have another class, but not if "
            f"their numbers {fitting[0].meaning}. If they do, pass {fitting[0].remedy}."
        )
    return labels, warnings


def _used_categories(
    predicted: SampleTable, header: Header, classes: ObjectClasses
) -> dict[int, Category]:
    """Where rows have both a name and a number, the names count unless none is a class."""
    used = {code: header.categories[code] for code in numbered(predicted["label"])[0].tolist()}
    has_both = all(category.name and category.number is not None for category in used.values())
    if has_both and not header.declares_classes:
        are_classes = [classes.is_class(str(category)) for category in used.values()]
        if not any(are_classes):
            return {code: Category(number=category.number) for code, category in used.items()}
    return used


def _readings(
    numberings: tuple[_Numbering, ...],
    used: Mapping[int, Category],
    classes: ObjectClasses,
    place: str,
) -> Iterator[tuple[_Numbering, _Resolved]]:
    """The numberings under which every number stands for something."""
    for numbering in numberings:
        found = {code: numbering.category(c.number or 0, classes) for code, c in used.items()}
        categories = {code: category for code, category in found.items() if category}
        if len(categories) == len(used):
            with suppress(InputError):
                yield numbering, classes.of_prediction(categories, place)


def _fits(true: SampleTable, predicted: SampleTable) -> bool:
    found, agreeing = sampled_agreement(true, predicted)
    return 2 * agreeing > found
