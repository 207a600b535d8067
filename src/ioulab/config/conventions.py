"""The axes along which conventions for label maps differ."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from ioulab.config.base import Settings, as_tuple
from ioulab.config.classes import Labels


def _checked_fill(value: Any) -> Any:
    # NaN is not equal to itself, so it is kept as a word.
    if (word := str(value).lower()) in ("skip", "nan"):
        return word
    if isinstance(value, int | float) and 0 <= value <= 1:
        return value
    raise ValueError("must be skip, nan, or a score between 0 and 1")


# What stands in for a score that is 0/0.
Fill = Annotated[Literal["skip", "nan"] | float, BeforeValidator(_checked_fill)]
Percent = Annotated[float, Field(gt=0, le=100)]
Epsilon = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Order = Literal[
    "dataset", "micro", "image-micro", "image", "class", "flat", "instance", "group", "track"
]
SampleChoice = Literal["all", "inner", "early", "late", "first-quarter", "last-quarter", "labelled"]
Support = Literal[
    "mask",
    "boundary",
    "trimap",
    "contour",
    "instance-weighted",
    "distance-weighted",
    "label-difference",
]


class Axes(Settings):
    """A choice along each axis on which the definitions of a score differ."""

    def but(self, **axes: Any) -> Self:
        return self.model_copy(update=axes)


class ChangedAxes(Axes):
    """The axes that a user changed in the definition that a `base` names."""

    @model_serializer(mode="wrap")
    def _only_what_was_set(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # Written out and read back, a default would override the base.
        return {k: v for k, v in serialise(self).items() if k in self.model_fields_set}

    def changes(self) -> dict[str, Any]:
        return {axis: getattr(self, axis) for axis in self.model_fields_set - {"base"}}


class Convention(Axes):
    """One way from counts to a score. The defaults are the `dataset` convention."""

    order: Order = "dataset"
    """What is summed before dividing, and what is averaged afterwards."""
    measure: Literal["iou", "dice", "recall", "precision"] = "iou"
    """The ratio: tp/(tp+fp+fn), 2tp/(2tp+fp+fn), tp/(tp+fn) or tp/(tp+fp)."""
    support: Support = "mask"
    """Which pixels count, and how much each weighs."""
    labels: Literal["classes", "categories", "regions"] = "classes"
    """Whether classes are scored, or the dataset's categories or regions."""
    samples: SampleChoice = "all"
    """`inner` drops each group's first and last sample, and `early` and `late` keep the first and
    the last quarter of the rest. `first-quarter` and `last-quarter` are of the whole group.
    `labelled` drops wholly void samples."""
    tracks: Literal["seen", "first-frame", "matched"] = "seen"
    """A group's objects: the classes seen in its truth, or all up to the greatest in its first
    sample. `matched` takes the latter, and scores each against the predicted id that suits it."""
    void_truth: Literal["drop", "background"] = "drop"
    """What becomes of a pixel whose truth is void."""
    stray_truth: Literal["keep", "drop", "clamp", "class", "error"] = "keep"
    """An undeclared truth: a false positive, dropped, the last class, a new class, or refused."""
    stray_prediction: Literal["miss", "drop", "clamp", "class", "error"] = "miss"
    """A void or undeclared prediction: a miss, or else as for `stray_truth`."""
    ignored_class: Literal["exclude", "keep", "error"] = "exclude"
    """Whether a class whose own value is ignored stays in the mean, where it can only score 0."""
    background: Literal["include", "exclude"] = "include"
    """Whether the background is in the mean."""
    exclude: Labels | None = None
    """Classes left out of the mean, in place of the dataset's `exclude`."""
    ignore: Labels = ()
    """Classes whose truth pixels are void, besides the dataset's `ignore`."""
    absent: Fill = "skip"
    """The score of a class in neither truth nor prediction, where the division happens."""
    predicted_only: Literal["zero", "skip"] = "zero"
    """The score of a class that is predicted but not in the truth, where the division happens."""
    empty: Fill = "skip"
    """The score of an image, class or group all of whose members were skipped."""
    nothing_left: Fill = "nan"
    """The score when everything was skipped."""
    weights: Literal["uniform", "truth", "supplied"] = "uniform"
    """A class's weight in a mean: equal, its truth pixels, or the dataset's `class_weights`."""
    union_epsilon: Epsilon = 0
    """Added to the denominator of each ratio."""
    count_epsilon: Epsilon = 0
    """Added to the denominator of the last mean."""
    pass_mark: Annotated[float, Field(ge=0, le=1)] | None = None
    """Each ratio becomes 1 if it is above this, and otherwise 0."""
    tail: Annotated[tuple[Percent, ...], BeforeValidator(as_tuple)] = ()
    """Average only the worst q% of images or objects; of several q, take the mean result."""


class CustomConvention(Convention, ChangedAxes):
    """A convention of the user's own: a named one with some axes changed."""

    base: str = "dataset"
    """The convention that gives every axis not set here."""
