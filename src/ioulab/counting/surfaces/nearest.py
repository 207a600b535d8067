"""The distance from every point of one surface to the nearest point of another.

Both are sorted along a Z-order curve and cut into a tree of boxes. Points that follow one another
then lie close together, so they walk the other tree as a packet, and the processor's vector units
do each step for all of them at once. On real organs that is over ten times as fast as SciPy's tree,
which takes the points one by one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel
from ioulab.limits import MAX_SURFACE_POINTS

_LEAF_POINTS = 32
_LANES = 32
# A packet is one array, so that the compiler can see that its four parts do not overlap.
_Z, _Y, _X, _SQUARE = 0, _LANES, 2 * _LANES, 3 * _LANES
# The columns of `Tree.nodes`. A node's second child follows its first, and a leaf's child is 0.
_FIRST, _STOP, _CHILD = 0, 1, 2
# A key holds three coordinates of so many bits, interleaved, above the point's index.
_CELL_BITS, _INDEX_BITS = 12, (MAX_SURFACE_POINTS - 1).bit_length()
_SPREAD = np.array([int(f"{cell:b}", 8) for cell in range(2**_CELL_BITS)])  # two 0s between bits
_MOST_DEPTH = 64  # each step down the tree uses up a bit of the key

Box = tuple[tuple[float, float, float], tuple[float, float, float]]


class Tree(NamedTuple):
    points: Floats  # a row for each of three axes, in physical units and in the order of the leaves
    order: Indices  # each point's index before sorting
    nodes: Indices
    boxes: Floats  # for each node, its least and its greatest coordinates

    @classmethod
    def of(cls, pixels: NDArray[np.integer], spacing: Sequence[float]) -> "Tree":
        """`pixels` has a row for each axis, and at least one column."""
        steps = np.array(spacing, np.float64)
        keys = _keys(pixels, steps)
        keys.sort()
        order, nodes = keys & (1 << _INDEX_BITS) - 1, _split(keys)
        points = _placed(pixels, steps, order)
        return cls(points, order, nodes, _boxes(points, nodes))

    def distances_to(self, other: "Tree") -> Floats:
        """The distance from each of `points` to the nearest point of `other`."""
        return _search(self.points, other.points, other.nodes, other.boxes)


@kernel
def _keys(pixels: NDArray[np.integer], spacing: Floats) -> Indices:
    """Each point's place along the Z-order curve through a grid of cubes, then its index."""
    axes, count = pixels.shape
    lows, side = np.empty(axes), 0.0
    for axis in range(axes):
        lows[axis] = pixels[axis].min()
        side = max(side, (pixels[axis].max() - lows[axis] + 1) * spacing[axis])
    keys = np.arange(count)
    for axis in range(axes):
        cells_per_pixel = spacing[axis] * 2**_CELL_BITS / side
        for point in range(count):
            cell = int((pixels[axis, point] - lows[axis]) * cells_per_pixel)
            keys[point] |= _SPREAD[cell] << (_INDEX_BITS + axis)
    return keys


@kernel
def _placed(pixels: NDArray[np.integer], spacing: Floats, order: Indices) -> Floats:
    points = np.zeros((3, len(order)))
    for axis in range(len(spacing)):
        for point in range(len(order)):
            points[axis, point] = pixels[axis, order[point]] * spacing[axis]
    return points


@kernel
def _split(keys: Indices) -> Indices:
    """Build the nodes. Each splits at the highest bit in which its keys differ, halving it."""
    nodes = np.empty((2 * len(keys), 3), np.int64)  # pages that stay unwritten take no memory
    nodes[0, _FIRST], nodes[0, _STOP] = 0, len(keys)
    node, made = 0, 1
    while node < made:
        first, stop = nodes[node, _FIRST], nodes[node, _STOP]
        nodes[node, _CHILD] = 0
        if stop - first > _LEAF_POINTS:
            bit, differing = 0, keys[first] ^ keys[stop - 1]
            while differing >> bit > 1:
                bit += 1
            middle = first + np.searchsorted(keys[first:stop], keys[stop - 1] >> bit << bit)
            nodes[node, _CHILD] = made
            nodes[made, _FIRST], nodes[made, _STOP] = first, middle
            nodes[made + 1, _FIRST], nodes[made + 1, _STOP] = middle, stop
            made += 2
        node += 1
    return nodes[:made].copy()


@kernel
def _boxes(points: Floats, nodes: Indices) -> Floats:
    boxes = np.empty((len(nodes), 2, 3))
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, _CHILD]
        for axis in range(3):
            low, high = np.inf, -np.inf
            if child:
                low = _least(boxes[child, 0, axis], boxes[child + 1, 0, axis])
                high = _most(boxes[child, 1, axis], boxes[child + 1, 1, axis])
            else:
                for point in range(nodes[node, _FIRST], nodes[node, _STOP]):
                    low, high = _least(low, points[axis, point]), _most(high, points[axis, point])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
    return boxes


@kernel
def _search(points: Floats, targets: Floats, nodes: Indices, boxes: Floats) -> Floats:
    count = points.shape[1]
    distances = np.empty(count)
    packet, waiting = np.empty(4 * _LANES), np.empty(_MOST_DEPTH, np.int64)
    for first in range(0, count, _LANES):
        # The last packet is filled up with its last point.
        for lane in range(_LANES):
            point = min(first + lane, count - 1)
            packet[_Z + lane], packet[_Y + lane] = points[0, point], points[1, point]
            packet[_X + lane], packet[_SQUARE + lane] = points[2, point], np.inf
        _walk(packet, targets, nodes, boxes, waiting)
        for lane in range(min(_LANES, count - first)):
            distances[first + lane] = np.sqrt(packet[_SQUARE + lane])
    return distances


@kernel
def _walk(packet: Floats, targets: Floats, nodes: Indices, boxes: Floats, waiting: Indices) -> None:
    """Lower each of the packet's squared distances to that of its nearest target."""
    middle = _LANES // 2
    z, y, x = packet[_Z + middle], packet[_Y + middle], packet[_X + middle]
    waiting[0], depth = 0, 1
    while depth > 0:
        depth -= 1
        node = waiting[depth]
        if _may_be_nearer(packet, _box(boxes, node)):
            child = nodes[node, _CHILD]
            if child == 0:
                for target in range(nodes[node, _FIRST], nodes[node, _STOP]):
                    _try_target(packet, targets[0, target], targets[1, target], targets[2, target])
            else:
                # The nearer child goes first, so that it can rule the other out.
                swap = _gap(_box(boxes, child + 1), z, y, x) < _gap(_box(boxes, child), z, y, x)
                waiting[depth], waiting[depth + 1] = child + 1 - swap, child + swap
                depth += 2


@kernel
def _try_target(packet: Floats, z: float, y: float, x: float) -> None:
    for lane in range(_LANES):
        dz, dy, dx = packet[_Z + lane] - z, packet[_Y + lane] - y, packet[_X + lane] - x
        packet[_SQUARE + lane] = _least(dz * dz + dy * dy + dx * dx, packet[_SQUARE + lane])


@kernel
def _may_be_nearer(packet: Floats, box: Box) -> bool:
    """Whether the box is nearer to any of the packet's points than its best target so far."""
    nearer = 0
    for lane in range(_LANES):
        gap = _gap(box, packet[_Z + lane], packet[_Y + lane], packet[_X + lane])
        nearer += gap < packet[_SQUARE + lane]
    return nearer > 0


@kernel
def _box(boxes: Floats, node: int) -> Box:
    low = boxes[node, 0, 0], boxes[node, 0, 1], boxes[node, 0, 2]
    return low, (boxes[node, 1, 0], boxes[node, 1, 1], boxes[node, 1, 2])


@kernel
def _gap(box: Box, z: float, y: float, x: float) -> float:
    """The squared distance from a point to a box."""
    low, high = box
    dz = z - _most(_least(z, high[0]), low[0])
    dy = y - _most(_least(y, high[1]), low[1])
    dx = x - _most(_least(x, high[2]), low[2])
    return dz * dz + dy * dy + dx * dx


# Unlike min and max these make no allowance for NaN, and so each is one vector instruction.
@kernel
def _least(first: float, second: float) -> float:
    return first if first < second else second


@kernel
def _most(first: float, second: float) -> float:
    return first if first > second else second
