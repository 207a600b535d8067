"""A drawn sample, and its two forms: a part of a page, and a PNG file."""

import base64
import functools
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ioulab.array_types import Flags
from ioulab.errors import input_error
from ioulab.report.pictures.view import REPORT_SIDE, View
from ioulab.report.wording import printable

Colour = Sequence[int]  # red, green, blue and perhaps opacity
Legend = Sequence[tuple[str, Colour]]
Topic = Literal["error", "false positive", "class", "sample"]

INK, PAPER = (28, 36, 48), (255, 255, 255)
# The kinds of pixel in the pane of errors. The errors come last.
ERROR_COLOURS: dict[str, Colour] = {
    "right": (188, 194, 203),
    "background": (240, 242, 245),
    "void": PAPER,
    "boundary": (86, 180, 233),
    "extent": (34, 34, 34),
    "missed": (0, 114, 178),
    "false": (230, 159, 0),
    "confusion": (136, 34, 85),
}
# Three panes of this many pixels take about a gigabyte to draw.
MOST_PIXELS = 2**24
_GAP, _LINE, _TEXT_SIZE, _LEAST_PANE_WIDTH = 8, 20, 14, 280


class Photograph(Protocol):
    def shape(self) -> tuple[int, ...]:
        """Its height and width; empty if it cannot be read."""

    def __call__(self, view: View, size: tuple[int, int]) -> Image.Image | str:
        """That view at that width and height, or a sentence that says why not."""


class Framing(NamedTuple):
    """How to draw a sample. The default suits the report."""

    photograph: Photograph | None = None
    is_full_size: bool = False  # the whole plane, pixel for pixel, and not a closer view
    depth: int | None = None  # the slice of a volume, in place of the worst
    view: View | None = None  # that of an earlier picture, to compare with

    def given_view(self, shape: tuple[int, ...]) -> View | None:
        """The view or slice that was asked for. None leaves the choice to the painter."""
        if self.view and self.view.shape == shape:
            return self.view
        if self.depth is None:
            return None
        whole = View.whole(shape)
        if not (slices := min((shape[axis] for axis in whole.depth_axes), default=0)):
            raise input_error("--slice", "is for volumes, and this sample is flat", "leave it out.")
        if not 0 <= self.depth < slices:
            cause = f"is {self.depth}, but this sample has {slices} slices"
            raise input_error("--slice", cause, f"give a number from 0 to {slices - 1}.")
        return whole.through([self.depth] * len(shape))

    def side(self, view: View, *, enlarges: bool) -> int:
        """The pixels along the picture's longer side."""
        if self.is_full_size:
            pixels = math.prod(map(len, view.spans))
            return round(view.longest_side * min(1, math.sqrt(MOST_PIXELS / pixels)))
        return REPORT_SIDE if enlarges else min(REPORT_SIDE, view.longest_side)

    def backdrop(self, view: View) -> tuple[Image.Image | None, str]:
        """The photograph, or else what is wrong with it."""
        size = view.size(self.side(view, enlarges=True))
        found = self.photograph(view, size) if self.photograph else ""
        return (None, found) if isinstance(found, str) else (found, "")


@dataclass(frozen=True)
class Overlay:
    """A picture as data URLs. Its panes are transparent where the photograph shows through."""

    panes: Mapping[str, str]
    legends: Mapping[str, Legend]  # by pane
    size: tuple[int, int]  # width and height
    part: str  # what is shown of the sample, in NumPy's notation; "" for all of it
    photograph: str = ""
    fault: str = ""  # why its photograph could not be used

    @property
    def bytes(self) -> int:
        return len(self.photograph) + sum(map(len, self.panes.values()))


@dataclass(frozen=True)
class GalleryItem:
    """A picture in the report's gallery, and why its sample was chosen."""

    topic: Topic
    subject: str  # the kind of error, or the class
    sample: str
    note: str
    overlay: Overlay


@dataclass(frozen=True)
class Picture:
    panes: Mapping[str, Image.Image]
    legends: Mapping[str, Legend]
    view: View
    photograph: Image.Image | None
    fault: str

    @property
    def size(self) -> tuple[int, int]:
        return next(iter(self.panes.values())).size

    def embedded(self) -> Overlay:
        panes = {name: data_url(pane, "PNG") for name, pane in self.panes.items()}
        photograph = data_url(self.photograph, "JPEG", quality=72) if self.photograph else ""
        return Overlay(panes, self.legends, self.size, str(self.view), photograph, self.fault)

    def flattened(self, pane: str) -> Image.Image:
        below = self.photograph or Image.new("RGB", self.size, PAPER)
        if pane == "errors":  # whose colours must not be mistaken for the photograph's
            below = below.convert("L")
        return Image.alpha_composite(below.convert("RGBA"), self.panes[pane].convert("RGBA"))


def paletted(indices: NDArray[np.integer], colours: Sequence[Colour]) -> Image.Image:
    """The picture whose pixels are `colours[indices]`."""
    palette = np.array([(*colour, 255)[:4] for colour in colours], np.uint8)
    if len(palette) > 256:
        return Image.fromarray(palette[indices])
    image = Image.fromarray((indices % len(palette)).astype(np.uint8))
    mode = "RGB" if palette[:, 3].min() == 255 else "RGBA"
    image.putpalette(palette[:, : len(mode)].tobytes(), mode)
    return image


def data_url(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def contours(labels: NDArray[Any]) -> Flags:
    """The pixels that have a neighbour with another label."""
    padded = np.pad(labels, 1, "edge")
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    return np.logical_or.reduce([labels != neighbour for neighbour in neighbours])


@functools.cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)


def sheet(rows: Mapping[str, Picture]) -> Image.Image:
    """Pictures one below another, each with its title, and with its panes side by side."""
    pieces = [_row(title, picture) for title, picture in rows.items()]
    size = max(piece.width for piece in pieces), sum(piece.height for piece in pieces)
    whole, top = Image.new("RGB", size, PAPER), 0
    for piece in pieces:
        whole.paste(piece, (0, top))
        top += piece.height
    return whole


def _row(title: str, picture: Picture) -> Image.Image:
    width, height = max(picture.size[0], _LEAST_PANE_WIDTH), picture.size[1]
    legends = {name: _laid_out(picture.legends.get(name, ()), width) for name in picture.panes}
    lines = 1 + max((line for legend in legends.values() for line, *_ in legend), default=-1)
    top = _GAP + 2 * _LINE
    size = _GAP + len(picture.panes) * (width + _GAP), top + height + lines * _LINE + _GAP
    row = Image.new("RGB", size, PAPER)
    pen = ImageDraw.Draw(row)
    write = functools.partial(pen.text, fill=INK, font=font(_TEXT_SIZE))
    write((_GAP, _GAP), printable(f"{title} {picture.view}"))
    for column, name in enumerate(picture.panes):
        left = _GAP + column * (width + _GAP)
        write((left, _GAP + _LINE), name)
        row.paste(picture.flattened(name), (left, top))
        for line, indent, text, colour in legends[name]:
            x, y = left + indent, top + height + 4 + line * _LINE
            pen.rectangle((x, y + 3, x + 10, y + 13), tuple(colour[:3]), INK)
            write((x + 15, y), text)
    return row


def _laid_out(legend: Legend, width: int) -> list[tuple[int, float, str, Colour]]:
    """Each entry with its line, and its place on that line."""
    entries, line, indent = [], 0, 0.0
    for name, colour in legend:
        length = 28 + font(_TEXT_SIZE).getlength(printable(name))
        if indent and indent + length > width:
            line, indent = line + 1, 0
        entries.append((line, indent, printable(name), colour))
        indent += length
    return entries
