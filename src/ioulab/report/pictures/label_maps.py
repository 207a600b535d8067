"""A pair of label maps as three panes: the truth, the prediction, and where they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ioulab.array_types import Flags
from ioulab.counting.runs import VOID, Runs
from ioulab.measures.error_causes import CAUSES, CauseRule, background_of
from ioulab.report.pictures.picture import (
    ERROR_COLOURS,
    INK,
    PAPER,
    Colour,
    Framing,
    Picture,
    contours,
    paletted,
)
from ioulab.report.pictures.view import REPORT_SIDE, Grid, View

if TYPE_CHECKING:
    from ioulab.labels.space import LabelSpace

Labels = NDArray[np.integer]

_LEGEND_CLASSES = 8
_FILL_OPACITY, _ERROR_OPACITY = 105, 225
# What is right is veiled, so that the errors stand out from a busy photograph.
_VEIL = (255, 255, 255, 110)
# The least share of a mask's width that a closer view shows.
_AROUND_OBJECTS, _AROUND_ERROR = 0.2, 0.45

_KINDS = list(ERROR_COLOURS)
_FIRST_ERROR = _KINDS.index("boundary")
_LEGEND_NAMES = {"false": "false alarm", "confusion": "wrong class"}


class Focus(NamedTuple):
    """What a picture is meant to show: the errors of one class, those of one cause, or all."""

    label: int | None = None
    cause: str | None = None


@dataclass(frozen=True)
class MaskPainter:
    """Two masks of raw labels. With a `rule`, wrong pixels are coloured by their cause."""

    truth: Runs
    prediction: Runs
    space: "LabelSpace"
    rule: CauseRule | None = None

    def draw(self, framing: Framing, focus: Focus) -> Picture:
        """A volume is shown by its slice with the most errors, and small things are enlarged."""
        causes = self._causes if focus.label is None else None
        view = self._view(framing, focus, causes)
        photograph, fault = framing.backdrop(view)
        side = framing.side(view, enlarges=bool(photograph))
        grid, shape = view.grid(side), view.size(side)[::-1]
        actual, predicted = (labels.reshape(shape) for labels in self._classes(grid))
        kinds = self._kinds(grid, focus, causes).reshape(shape)
        look = {"is_translucent": bool(photograph), "is_enlarged": side > view.longest_side}
        panes = {
            "truth": self._class_pane(actual, **look),
            "prediction": self._class_pane(predicted, **look),
            "errors": _error_pane(kinds, is_translucent=bool(photograph)),
        }
        shown = [kind for at, kind in enumerate(_KINDS) if at >= _FIRST_ERROR and at in kinds]
        legends = {
            "truth": self._legend(actual, focus, framing),
            "prediction": self._legend(predicted, focus, framing),
            "errors": [(_LEGEND_NAMES.get(kind, kind), ERROR_COLOURS[kind]) for kind in shown],
        }
        return Picture(panes, legends, view, photograph, fault)

    @cached_property
    def _causes(self) -> Runs | None:
        sides = (self.truth, self.space.truth), (self.prediction, self.space.prediction)
        classes = (mask.relabelled(side.classes(mask.values)) for mask, side in sides)
        return self.rule.of_masks(*classes) if self.rule else None

    @cached_property
    def _background(self) -> int | None:
        return background_of(self.space)

    def _view(self, framing: Framing, focus: Focus, causes: Runs | None) -> View:
        def is_wanted(grid: Grid) -> Flags:
            kinds = self._kinds(grid, focus, causes)
            return kinds == _KINDS.index(focus.cause) if focus.cause else kinds >= _FIRST_ERROR

        if given := framing.given_view(self.truth.shape):
            return given
        view = View.whole(self.truth.shape).fullest_slice(is_wanted)
        if framing.is_full_size or view.longest_side < REPORT_SIDE / 2:
            return view
        grid = view.grid(min(view.longest_side, REPORT_SIDE))
        if focus != Focus():
            return _around(view, grid, _largest_region(is_wanted(grid)), _AROUND_ERROR)
        if self._background is None:
            return view
        is_object = [(side >= 0) & (side != self._background) for side in self._classes(grid)]
        return _around(view, grid, np.logical_or(*is_object), _AROUND_OBJECTS)

    def _classes(self, grid: Grid) -> tuple[Labels, Labels]:
        return (
            self.space.truth.classes(self.truth.sampled(grid)),
            self.space.prediction.classes(self.prediction.sampled(grid)),
        )

    def _kinds(self, grid: Grid, focus: Focus, causes: Runs | None) -> Labels:
        """Each point's index in `ERROR_COLOURS`."""
        if self.space.overlaps or focus.label is not None:
            return self._set_errors(grid, focus)
        actual, predicted = self._classes(grid)
        has_background = self._background is not None
        on_background = has_background & (actual == self._background)
        conditions = {
            "void": actual < 0,
            "background": on_background & (predicted == actual),
            "right": actual == predicted,
        }
        if causes:
            cause = causes.sampled(grid)
            return _first_kind(conditions | {name: cause == at for at, name in enumerate(CAUSES)})
        # Only with a background can a pixel be missed or false.
        is_nothing = has_background & ((predicted < 0) | (predicted == self._background))
        return _first_kind(conditions | {"false": on_background, "missed": is_nothing})

    def _set_errors(self, grid: Grid, focus: Focus) -> Labels:
        """Like `_kinds`, comparing each point's sets of classes, or just the class in focus.

        A point that both lacks a true class and has a false one is a confusion.
        """
        space = self.space
        truth, prediction = self.truth.sampled(grid), self.prediction.sampled(grid)
        labels = np.arange(len(space.names))
        members = [labels == label for label in (labels if focus.label is None else [focus.label])]
        actual = np.array([space.truth.holds(truth, member) for member in members])
        predicted = np.array([space.prediction.holds(prediction, member) for member in members])
        missed, false = (actual & ~predicted).any(axis=0), (predicted & ~actual).any(axis=0)
        conditions = {
            "void": space.truth.classes(truth) == VOID,
            "background": ~(actual | predicted).any(axis=0),
            "right": ~missed & ~false,
            "missed": ~false,
            "false": ~missed,
        }
        return _first_kind(conditions)

    @property
    def _colours(self) -> list[Colour]:
        return [INK if at == self._background else c for at, c in enumerate(self.space.colours)]

    def _class_pane(
        self, labels: Labels, *, is_translucent: bool, is_enlarged: bool
    ) -> Image.Image:
        """Over a photograph, a region is a tint within a solid contour."""
        present, index = np.unique(labels, return_inverse=True)
        palette = self._colours
        colours = [palette[label] if label >= 0 else PAPER for label in present]
        if not is_translucent:
            return paletted(index.reshape(labels.shape), colours)
        is_drawn = (present >= 0) & (present != self._background)
        layers = [
            (*colour, opacity * is_class)
            for opacity in (_FILL_OPACITY, 255)
            for colour, is_class in zip(colours, is_drawn.tolist(), strict=True)
        ]
        edge = contours(labels)
        if is_enlarged:
            edge |= contours(edge)
        return paletted(index.reshape(labels.shape) + len(colours) * edge, layers)

    def _legend(self, labels: Labels, focus: Focus, framing: Framing) -> list[tuple[str, Colour]]:
        """The class in focus, and then the commonest."""
        areas = np.bincount(labels[labels >= 0])
        present = sorted(np.flatnonzero(areas), key=lambda c: (c != focus.label, -areas[c]))
        shown = [label for label in present if label != self._background]
        palette = self._colours
        most = None if framing.is_full_size else _LEGEND_CLASSES
        return [(self.space.names[label], palette[label]) for label in shown[:most]]


def _error_pane(kinds: Labels, *, is_translucent: bool) -> Image.Image:
    colours: Sequence[Colour] = list(ERROR_COLOURS.values())
    if is_translucent:
        errors = [(*colour, _ERROR_OPACITY) for colour in colours[_FIRST_ERROR:]]
        colours = [*[_VEIL] * _FIRST_ERROR, *errors]
    return paletted(kinds, colours)


def _first_kind(conditions: Mapping[str, Flags]) -> Labels:
    """The kind of the first condition that holds, or else a confusion."""
    kinds = [_KINDS.index(kind) for kind in conditions]
    return np.select(list(conditions.values()), kinds, _KINDS.index("confusion"))


def _largest_region(is_wanted: Flags) -> Flags:
    from scipy import ndimage

    regions, count = ndimage.label(is_wanted, np.ones((3,) * is_wanted.ndim))
    return regions == 1 + np.bincount(regions.ravel())[1:].argmax() if count else is_wanted


def _around(view: View, grid: Grid, is_wanted: Flags, least_share: float) -> View:
    if not is_wanted.any():
        return view
    positions = zip(grid, np.nonzero(is_wanted), strict=True)
    ends = [(points[at.min()], points[at.max()] + 1) for points, at in positions]
    return view.around(np.transpose(ends), least_share)
