"""A dataset's classes, and the lookup that takes each side's raw values to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ioulab.config.classes import ClassSettings
from ioulab.counting.runs import NO_PREDICTION
from ioulab.errors import Problem, refuse
from ioulab.labels._doubts import doubts
from ioulab.labels._inference import infer_classes
from ioulab.labels._lookup import ClassIndex
from ioulab.labels._sides import SideBuilder
from ioulab.labels.maps import STRAY, VOID, Colour, LabelMap, describe_raw
from ioulab.labels.presets import PRESETS, ClassSet, ClassTable, distinct_colours

__all__ = [
    "STRAY",
    "VOID",
    "ClassTable",
    "LabelMap",
    "LabelSpace",
    "build_label_space",
    "describe_raw",
]


@dataclass(frozen=True)
class LabelSpace:
    """Everything that scoring needs to know about labels. Classes are given by index."""

    index: ClassIndex
    truth: LabelMap
    prediction: LabelMap
    category_prediction: LabelMap  # as `prediction`, for Cityscapes' category iIoU
    ignored: frozenset[int]  # classes that no truth pixel can have, since their value is void
    excluded: frozenset[int]
    regions: Mapping[str, Sequence[int]]
    categories: Mapping[str, Sequence[int]]
    class_weights: Sequence[float]
    warnings: Sequence[str]

    @property
    def names(self) -> tuple[str, ...]:
        return self.index.names

    @property
    def colours(self) -> tuple[Colour, ...]:
        """(red, green, blue) for each class, from 0 to 255."""
        if not (declared := self.index.classes.table.colours):
            return tuple(distinct_colours(len(self.names)))
        first = dict(reversed(list(zip(self.index.of_row, declared, strict=True))))
        return tuple(first[c] for c in range(len(self.names)))

    @property
    def background(self) -> int:
        """The class that the foreground conventions leave out."""
        return self.index.background

    @property
    def ignores_zero(self) -> bool:
        """Whether the stored value 0 is scored as no class, on either side."""
        labels = {int(side.classes([0])[0]) for side in (self.truth, self.prediction)}
        return not self.overlaps and labels <= {VOID, *self.ignored}

    @property
    def overlaps(self) -> bool:
        """Whether a pixel of either side may have several classes."""
        return self.truth.overlaps or self.prediction.overlaps


def build_label_space(
    settings: ClassSettings,
    *,
    table: ClassTable | None = None,
    truth_values: ArrayLike = (),
    prediction_values: ArrayLike = (),
    truth_overlaps: bool = False,
    prediction_overlaps: bool = False,
) -> LabelSpace:
    """Resolve the settings, given the distinct raw values seen on each side."""
    seen_truth, seen_prediction = (
        np.setdiff1d(np.asarray(values, np.int64), [NO_PREDICTION])
        for values in (truth_values, prediction_values)
    )
    warnings = []
    if settings.classes is None and table is None and not settings.binary:
        settings, assumption = infer_classes(settings, seen_truth, truth_overlaps)
        warnings.append(assumption)
    builder = SideBuilder(settings, _class_set(settings, table), warnings)
    truth = builder.side("truth", seen_truth.tolist(), truth_overlaps)
    prediction = builder.side("prediction", seen_prediction.tolist(), prediction_overlaps)
    classes = builder.index.classes
    aliases = classes.category_aliases
    space = LabelSpace(
        builder.index,
        truth,
        prediction,
        builder.side("prediction", seen_prediction.tolist(), prediction_overlaps, aliases),
        builder.ignored,
        frozenset(builder.find_all("exclude", settings.exclude)),
        builder.unions("regions", settings.regions or classes.table.regions or {}),
        builder.unions(
            "categories", settings.categories or classes.table.categories or classes.categories
        ),
        settings.class_weights,
        (),
    )
    refuse([*builder.problems, *_contradictions(settings, space)])
    warnings += doubts(settings, builder.index, space.ignored, space.excluded)
    if truth.overlaps != prediction.overlaps:
        warnings.append(_channels_against_values("prediction" if truth.overlaps else "truth"))
    return replace(space, warnings=tuple(dict.fromkeys(warnings)))


def _class_set(settings: ClassSettings, table: ClassTable | None) -> ClassSet:
    classes = settings.classes
    if table is not None:
        return ClassSet(table)
    if isinstance(classes, str):
        return PRESETS[classes]
    if isinstance(classes, tuple):
        return ClassSet(ClassTable(classes))
    if settings.binary and classes in (None, 2):
        return ClassSet(ClassTable(("background", "foreground")))
    return ClassSet(ClassTable([str(index) for index in range(classes or 0)]))


def _contradictions(settings: ClassSettings, space: LabelSpace) -> Iterable[Problem]:
    count = len(space.names)
    if settings.binary and (count != 2 or space.index.by_id != {0: 0, 1: 1}):
        yield Problem(
            "binary",
            "means the two classes 0 and 1, but others are declared",
            "drop one of the two settings.",
        )
    if len(space.index.by_id) < len(space.index.of_row):
        yield Problem("classes", "two rows have the same id", "give each row an id of its own.")
    if len(space.ignored | space.excluded) >= count:
        yield Problem("ignore, exclude", "leave no class to score", "name fewer classes.")
    members = [c for classes in space.categories.values() for c in classes]
    for c in sorted({c for c in members if members.count(c) > 1}):
        cause = f"'{space.names[c]}' is in more than one"
        yield Problem("categories", cause, "declare groups that overlap as regions.")
    if settings.class_weights and len(settings.class_weights) != count:
        cause = f"has {len(settings.class_weights)} weights for {count} classes"
        yield Problem("class_weights", cause, "give one weight for each class, in order.")


def _channels_against_values(plain_side: str) -> str:
    return (
        f"Channel c is compared with class c of the {plain_side}, from 0. If the channels are "
        f"regions, give each value its own, as in '{plain_side}_map: {{0: [], 1: [0], 2: [0, 1]}}'."
    )
