"""One image's objects as two panes, the truths and the detections, coloured by how they fared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.matching.diagnosis import NOBODY, Diagnosis
from ioulab.counting.matching.objects import VOID_LABEL
from ioulab.counting.matching.overlaps import SortedObjects
from ioulab.report.pictures.picture import INK, PAPER, Colour, Framing, Picture, contours, font
from ioulab.report.pictures.view import View
from ioulab.report.wording import printable, shortened

OUTCOME_COLOURS: dict[str, Colour] = {
    "matched": (0, 158, 115),
    "missed": (0, 114, 178),
    "false": (230, 159, 0),
    "ignored": (150, 150, 150),
    "truth": (136, 34, 85),  # the one in focus, repeated among the detections
}
# What is wrong with a detection, in the order of `ERROR_KINDS`.
_FAULTS = ("wrong class", "loose", "wrong class, loose", "duplicate", "nothing there")
_CANVAS = (240, 242, 245, 255)
# The strokes of an object beside the focus or ignored, of any other, and of the focus.
_FAINT, _PLAIN, _BOLD = 1, 2, 4
_FILL_OPACITY = {_FAINT: 25, _PLAIN: 80, _BOLD: 110}
_AROUND_OBJECT = 0.4  # the least share of an image's width that a closer view shows
_TEXT_SIZE, _MOST_LABELS, _LABELS_BESIDE_FOCUS = 14, 14, 3
_LEAST_OUTLINED_SIDE = 5  # a smaller polygon looks no different from its box
_FAR = 1e6  # Pillow takes time in proportion to the length of a line, even outside the picture
_LEAST_LABELLED_SIDE = 128  # names would cover a smaller picture


class ObjectFocus(NamedTuple):
    """The object that a picture is about, by its pane and its place in that side's table."""

    pane: str
    place: int


class _Mark(NamedTuple):
    row: int
    outcome: str
    text: str
    stroke: int  # the width of its outline


@dataclass(frozen=True)
class ObjectPainter:
    """Draws one sample's objects. `shape` is the image's height and width, or a volume's shape.

    An object's (x, y) lies at the pixel `((x, y) - origin) * scale`.
    """

    diagnosis: Diagnosis
    class_names: Sequence[str]
    shape: tuple[int, ...]
    has_scores: bool
    scale: tuple[float, float] = (1, 1)
    origin: tuple[float, float] = (0, 0)

    def draw(self, framing: Framing, focus: ObjectFocus | None = None) -> Picture:
        in_focus = self._in_focus(focus)
        view = self._view(framing, in_focus)
        side = framing.side(view, enlarges=True)
        photograph, fault = framing.backdrop(view)
        panes, legends = {}, {}
        for pane, (objects, _) in self.diagnosis.sides.items():
            marks = list(self._marks(pane, in_focus))
            image = Image.new("RGBA", view.size(side), (0, 0, 0, 0) if photograph else _CANVAS)
            placed = self._outline(image, objects, marks, view, side)
            if pane == "prediction" and len(in_focus) == 2:  # to judge the fit by
                ghost = _Mark(in_focus["truth"], "truth", "", _PLAIN)
                placed += self._outline(image, self.diagnosis.matcher.truths, [ghost], view, side)
            if side >= _LEAST_LABELLED_SIDE:
                most = _LABELS_BESIDE_FOCUS if focus else _MOST_LABELS
                _label(image, placed, len(placed) if framing.is_full_size else most)
            outcomes = {mark.outcome for mark, _ in placed}
            panes[pane] = image
            legends[pane] = [entry for entry in OUTCOME_COLOURS.items() if entry[0] in outcomes]
        return Picture(panes, legends, view, photograph, fault)

    def _in_focus(self, focus: ObjectFocus | None) -> dict[str, int]:
        """The row of the object in focus, and in the other pane that of its partner."""
        if focus is None:
            return {}
        objects, verdicts = self.diagnosis.sides[focus.pane]
        row = int(np.flatnonzero(objects.rows == focus.place)[0])
        rows = dict.fromkeys(self.diagnosis.sides, int(verdicts.partner[row])) | {focus.pane: row}
        return {pane: row for pane, row in rows.items() if row != NOBODY}

    def _view(self, framing: Framing, in_focus: dict[str, int]) -> View:
        view = View.whole(self.shape)
        if given := framing.given_view(self.shape):
            return given
        if view.depth_axes:
            return view.through(self._worst_point(view, in_focus))
        if not in_focus:
            return view
        boxes = np.vstack(
            [self._corners(self.diagnosis.sides[p][0], [row]) for p, row in in_focus.items()]
        )
        corners = [boxes[:, :2].min(0)[::-1], boxes[:, 2:].max(0)[::-1]]
        return view.around(np.array(corners), _AROUND_OBJECT)

    def _worst_point(self, view: View, in_focus: dict[str, int]) -> list[int]:
        """A point in the slice that holds most of the objects in focus, or of the wrong ones."""
        spans = [np.empty((0, 2), np.int64)]
        for pane, (objects, verdicts) in self.diagnosis.sides.items():
            wanted = [in_focus[pane]] if pane in in_focus else []
            spans += [
                _spans(objects, row)
                for row in (wanted if in_focus else np.flatnonzero(verdicts.is_wrong).tolist())
            ]
        starts, ends = np.concatenate(spans).T
        if not len(starts):
            return [length // 2 for length in self.shape]
        middles = np.unravel_index((starts + ends) // 2, self.shape)
        return [int(np.bincount(along, ends - starts).argmax()) for along in middles]

    def _corners(self, objects: SortedObjects, rows: Sequence[int]) -> Floats:
        """The left, top, right and bottom of each of those objects, in pixels."""
        boxes = objects.boxes[list(rows)]
        one, other = self._in_pixels(boxes[:, :2]), self._in_pixels(boxes[:, :2] + boxes[:, 2:])
        return np.hstack([np.minimum(one, other), np.maximum(one, other)])

    def _in_pixels(self, points: Floats) -> Floats:
        return (points - self.origin) * self.scale

    def _marks(self, pane: str, in_focus: dict[str, int]) -> Iterator[_Mark]:
        """The most telling first: the focus, then errors, and the larger before the smaller."""
        objects, verdicts = self.diagnosis.sides[pane]
        labels, scores = objects.column("label"), objects.column("score")
        rows, row_in_focus = np.flatnonzero(labels != VOID_LABEL), in_focus.get(pane, NOBODY)
        keys = -objects.sizes, ~verdicts.is_matched, ~verdicts.is_wrong
        for row in rows[np.lexsort([*(key[rows] for key in keys), rows != row_in_focus])].tolist():
            outcome = "matched" if verdicts.is_matched[row] else "ignored"
            text = printable(shortened(self.class_names[labels[row]], 20))
            if pane == "prediction" and self.has_scores:
                text += f" {scores[row]:.2f}"
            if verdicts.is_wrong[row]:
                outcome = "missed" if pane == "truth" else "false"
                text += f": {_FAULTS[verdicts.error[row]]}" if pane == "prediction" else ""
            stroke = _FAINT if in_focus or outcome == "ignored" else _PLAIN
            stroke = _BOLD if row == row_in_focus else stroke
            yield _Mark(row, outcome, text * (outcome != "ignored"), stroke)

    def _outline(
        self,
        image: Image.Image,
        objects: SortedObjects,
        marks: Sequence[_Mark],
        view: View,
        side: int,
    ) -> list[tuple[_Mark, tuple[float, float]]]:
        """Draw the objects, and return those in view, each with its top left corner."""
        # The most telling are drawn last, and so lie on top.
        if objects.masks:
            placed = _draw_masks(image, objects, marks[::-1], _MaskSampler(view, side))
        else:
            placed = self._draw_lines(image, objects, marks[::-1], view, side)
        return list(placed)[::-1]

    def _draw_lines(
        self,
        image: Image.Image,
        objects: SortedObjects,
        marks: Sequence[_Mark],
        view: View,
        side: int,
    ) -> Iterator[tuple[_Mark, tuple[float, float]]]:
        (rows, columns), pen = view.spans, ImageDraw.Draw(image)
        start, zoom = [columns.start, rows.start], side / view.longest_side
        boxes = (self._corners(objects, [mark.row for mark in marks]) - start * 2) * zoom
        is_in_view = (boxes[:, :2] < image.size).all(1) & (boxes[:, 2:] > 0).all(1)
        is_tiny = (boxes[:, 2:] - boxes[:, :2]).max(1) < _LEAST_OUTLINED_SIDE
        for at in np.flatnonzero(is_in_view).tolist():
            mark, box = marks[at], boxes[at].tolist()
            colour = tuple(OUTCOME_COLOURS[mark.outcome])
            if not objects.polygons or is_tiny[at]:
                pen.rectangle(box, outline=colour, width=mark.stroke)
            else:
                for ring in objects.polygons.rings(mark.row):
                    points = ((self._in_pixels(ring) - start) * zoom).clip(-_FAR, _FAR)
                    pen.line(points.ravel().tolist(), colour, mark.stroke, joint="curve")
            yield mark, (int(box[0]), int(box[1]))


def _draw_masks(
    image: Image.Image, objects: SortedObjects, marks: Sequence[_Mark], sampler: "_MaskSampler"
) -> Iterator[tuple[_Mark, tuple[float, float]]]:
    for mark in marks:
        if found := sampler.cut_out(_spans(objects, mark.row)):
            corner, inside = found
            image.alpha_composite(_tinted(inside, mark), corner)
            yield mark, corner


class _MaskSampler:
    """Finds the pixels of a picture that a mask covers, in time proportional to its size."""

    def __init__(self, view: View, side: int) -> None:
        # An image's masks run down its columns, and a volume's along its last axis.
        order: Literal["C", "F"] = "F" if len(view.shape) == 2 else "C"
        flat = np.ravel_multi_index(np.ix_(*view.grid(side)), view.shape, order=order).ravel()
        self._pixels = np.argsort(flat, kind="stable")
        self._positions, self._width = flat[self._pixels], view.size(side)[0]

    def cut_out(self, spans: Indices) -> tuple[tuple[int, int], Flags] | None:
        """The top left corner of the mask's box in the picture, and the mask within it."""
        first, stop = np.searchsorted(self._positions, spans).T
        lengths = stop - first
        if not lengths.any():
            return None
        covered = np.arange(lengths.sum()) + np.repeat(stop - np.cumsum(lengths), lengths)
        rows, columns = np.divmod(self._pixels[covered], self._width)
        inside = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), bool)
        inside[rows - rows.min(), columns - columns.min()] = True
        return (int(columns.min()), int(rows.min())), inside


def _spans(objects: SortedObjects, row: int) -> Indices:
    assert objects.masks
    return objects.masks.spans[objects.masks.offsets[row] : objects.masks.offsets[row + 1]]


def _tinted(inside: Flags, mark: _Mark) -> Image.Image:
    """A mask as a tint within its outline. A truth drawn among the detections has no tint."""
    fill = 0 if mark.outcome == "truth" else _FILL_OPACITY[mark.stroke]
    core = np.pad(inside, 1)
    for _ in range(mark.stroke):
        core &= ~contours(core)
    pixels = np.empty((*inside.shape, 4), np.uint8)
    pixels[..., :3] = OUTCOME_COLOURS[mark.outcome]
    pixels[..., 3] = np.where(core[1:-1, 1:-1], fill, 255) * inside
    return Image.fromarray(pixels)


def _label(
    image: Image.Image, placed: Sequence[tuple[_Mark, tuple[float, float]]], most: int
) -> None:
    """Name the objects in order, leaving out any name that would cover an earlier one."""
    pen, taken = ImageDraw.Draw(image), list[tuple[float, float, float, float]]()
    for mark, (x, y) in [entry for entry in placed if entry[0].text][:most]:
        width, height = font(_TEXT_SIZE).getlength(mark.text) + 6, _TEXT_SIZE + 4
        left, top = max(0, min(x, image.width - width)), max(0, y - height)
        right, bottom = left + width, top + height
        if not any(
            left < x1 and x0 < right and top < y1 and y0 < bottom for x0, y0, x1, y1 in taken
        ):
            taken.append((left, top, right, bottom))
            pen.rectangle(taken[-1], tuple(OUTCOME_COLOURS[mark.outcome]))
            ink = INK if mark.outcome == "false" else PAPER
            pen.text((left + 3, top + 1), mark.text, ink, font(_TEXT_SIZE))
