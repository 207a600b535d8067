"""The area of the surface that passes between 2 × 2 × 2 voxels, by marching cubes.

Bit `i` of a *code* is set if corner `i` of the cube is in the mask. The bits of `i` are the
corner's coordinates, with the last axis lowest. In 2-D the cube is a square, and areas are lengths.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ioulab.array_types import Floats

Corner = tuple[int, ...]
# An edge of the cube that the surface cuts, by its corners inside and outside of the mask.
Cut = tuple[Corner, Corner]


def element_areas(spacing: Sequence[float]) -> Floats:
    """The area for each code."""
    codes, normals = _pieces(len(spacing))
    # Stretching an axis stretches the area that faces each of the other axes.
    stretched = normals * (math.prod(spacing) / np.array(spacing))
    areas = np.zeros(2 ** (2 ** len(spacing)))
    np.add.at(areas, codes, np.sqrt((stretched**2).sum(axis=1)))
    return areas


@functools.cache
def _pieces(axes: int) -> tuple[list[int], Floats]:
    """Every flat piece of every code, as a normal whose length is its area in the unit cube."""
    corners = list(itertools.product((0, 1), repeat=axes))
    codes, normals = [], []
    for code in range(2 ** len(corners)):
        inside = {corner for bit, corner in enumerate(corners) if code >> bit & 1}
        # Where a face could be cut in two ways, the surface goes round the corners that are fewer.
        if 2 * len(inside) > len(corners):
            inside = set(corners) - inside
        if axes == 1:
            found = [np.ones(1)] * len(inside)
        elif axes == 2:
            found = [(_middle(a) - _middle(b))[::-1] for a, b in _segments(corners, inside)]
        else:
            found = [normal for loop in _loops(corners, inside) for normal in _span(loop)]
        codes += [code] * len(found)
        normals += found
    return codes, np.array(normals)


def _middle(cut: Cut) -> Floats:
    return np.add(*cut) / 2


def _segments(face: Sequence[Corner], inside: set[Corner]) -> list[list[Cut]]:
    """Where the surface crosses one square."""
    cuts = [
        (first, second)
        for first, second in itertools.product(face, face)
        if first in inside and second not in inside and math.dist(first, second) == 1
    ]
    return [cuts[start : start + 2] for start in range(0, len(cuts), 2)]


def _loops(corners: Sequence[Corner], inside: set[Corner]) -> Iterator[Floats]:
    """The closed outlines that the segments on the six faces join up into."""
    faces = ([c for c in corners if c[axis] == side] for axis in range(3) for side in (0, 1))
    segments = [segment for face in faces for segment in _segments(face, inside)]
    while segments:
        loop = segments.pop()
        while loop[-1] != loop[0]:
            following = next(segment for segment in segments if loop[-1] in segment)
            segments.remove(following)
            loop += [cut for cut in following if cut != loop[-1]]
        yield np.array([_middle(cut) for cut in loop[:-1]])


def _span(outline: Floats) -> list[Floats]:
    """The normals of the triangles that fill an outline.

    A bent outline can be filled in several ways. Other programs take the one of greatest area.
    """
    fillings = []
    for apex in range(1, len(outline) - 1):
        (a, b, c), (x, y, z) = outline[apex] - outline[0], outline[-1] - outline[0]
        normal = np.array([b * z - c * y, c * x - a * z, a * y - b * x]) / 2
        fillings.append([*_span(outline[: apex + 1]), normal, *_span(outline[apex:])])
    return max(fillings, key=lambda normals: sum(math.hypot(*n) for n in normals), default=[])
