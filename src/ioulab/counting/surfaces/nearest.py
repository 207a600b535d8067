"""The distance from every point of one surface to the nearest point of another.

Both are sorted into k-d trees. The points of one leaf lie close together, so they walk the other
tree as a packet, and the processor's vector units do each step for all of them at once. On real
organs that is several times as fast as SciPy's tree, which takes the points one at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel

_LEAF_POINTS = 48
# The columns of `Tree.nodes`. A node's second child follows its first, and a leaf's child is 0.
_FIRST, _STOP, _CHILD = 0, 1, 2
# Halving a side of 2**40 pixels ends within 40 steps, and there are three sides.
_MOST_DEPTH = 256


class Tree(NamedTuple):
    points: Floats  # a row for each of three axes, in physical units and in the order of the leaves
    order: Indices  # where each of them stood before
    nodes: Indices
    boxes: Floats  # for each node, its least and its greatest coordinates

    @classmethod
    def of(cls, pixels: Indices, spacing: Sequence[float]) -> "Tree":
        """`pixels` has a row for each axis, and at least one column. They must be distinct."""
        points = np.zeros((3, pixels.shape[1]))
        np.multiply(pixels, np.array(spacing)[:, None], out=points[: len(pixels)])
        return cls(points, *_build(points))

    def distances_to(self, other: "Tree") -> Floats:
        """In the order of `points`."""
        return _search(self.points, self.nodes, other.points, other.nodes, other.boxes)


@kernel
def _build(points: Floats) -> tuple[Indices, Indices, Floats]:
    """Halve each box along its longest side, and reorder the points to match."""
    count = points.shape[1]
    order = np.arange(count)
    # Pages of these that stay unwritten take no memory.
    nodes, boxes = np.empty((2 * count, 3), np.int64), np.empty((2 * count, 2, 3))
    nodes[0, _FIRST], nodes[0, _STOP] = 0, count
    node, made = 0, 1
    while node < made:
        first, stop = nodes[node, _FIRST], nodes[node, _STOP]
        longest, length = 0, -1.0
        for axis in range(3):
            low, high = _extremes(points[axis, first:stop])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if high - low > length:
                longest, length = axis, high - low
        nodes[node, _CHILD] = 0
        if stop - first > _LEAF_POINTS:
            halfway = boxes[node, 0, longest] + length / 2
            middle = _partition(points, order, first, stop, longest, halfway)
            nodes[node, _CHILD] = made
            nodes[made, _FIRST], nodes[made, _STOP] = first, middle
            nodes[made + 1, _FIRST], nodes[made + 1, _STOP] = middle, stop
            made += 2
        node += 1
    return order, nodes[:made].copy(), boxes[:made].copy()


@kernel
def _extremes(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for index in range(len(values)):
        low, high = min(low, values[index]), max(high, values[index])
    return low, high


@kernel
def _partition(
    points: Floats, order: Indices, first: int, stop: int, axis: int, halfway: float
) -> int:
    last = stop - 1
    while True:
        while points[axis, first] < halfway:
            first += 1
        while points[axis, last] >= halfway:
            last -= 1
        if first > last:
            return first
        order[first], order[last] = order[last], order[first]
        for row in range(3):
            points[row, first], points[row, last] = points[row, last], points[row, first]


@kernel
def _search(
    points: Floats, nodes: Indices, targets: Floats, target_nodes: Indices, boxes: Floats
) -> Floats:
    distances = np.empty(points.shape[1])
    packet, squares = np.empty((3, _LEAF_POINTS)), np.empty(_LEAF_POINTS)
    waiting = np.empty(_MOST_DEPTH, np.int64)
    for leaf in range(len(nodes)):
        if nodes[leaf, _CHILD]:
            continue
        first = nodes[leaf, _FIRST]
        count = nodes[leaf, _STOP] - first
        # The last point is repeated, to fill whole vectors.
        lanes = (count + 7) // 8 * 8
        for lane in range(lanes):
            squares[lane] = np.inf
            for axis in range(3):
                packet[axis, lane] = points[axis, first + min(lane, count - 1)]
        _walk(packet, squares, lanes, targets, target_nodes, boxes, waiting)
        for lane in range(count):
            distances[first + lane] = np.sqrt(squares[lane])
    return distances


@kernel
def _walk(
    packet: Floats,
    squares: Floats,
    lanes: int,
    targets: Floats,
    nodes: Indices,
    boxes: Floats,
    waiting: Indices,
) -> None:
    """Lower each of the packet's squared distances to that of its nearest target."""
    z, y, x = packet[0, lanes // 2], packet[1, lanes // 2], packet[2, lanes // 2]
    waiting[0], depth = 0, 1
    while depth > 0:
        depth -= 1
        node = waiting[depth]
        if _may_be_nearer(packet, squares, lanes, boxes, node):
            child = nodes[node, _CHILD]
            if child == 0:
                _try_targets(
                    packet, squares, lanes, targets, nodes[node, _FIRST], nodes[node, _STOP]
                )
            else:
                # The nearer child goes first, so that it can rule the other out.
                second_is_nearer = _gap(boxes, child + 1, z, y, x) < _gap(boxes, child, z, y, x)
                waiting[depth] = child + 1 - second_is_nearer
                waiting[depth + 1] = child + second_is_nearer
                depth += 2


@kernel
def _try_targets(
    packet: Floats, squares: Floats, lanes: int, targets: Floats, first: int, stop: int
) -> None:
    for target in range(first, stop):
        z, y, x = targets[0, target], targets[1, target], targets[2, target]
        for lane in range(lanes):
            dz, dy, dx = packet[0, lane] - z, packet[1, lane] - y, packet[2, lane] - x
            squares[lane] = min(squares[lane], dz * dz + dy * dy + dx * dx)


@kernel
def _may_be_nearer(packet: Floats, squares: Floats, lanes: int, boxes: Floats, node: int) -> bool:
    hopeful = 0
    for lane in range(lanes):
        gap = _gap(boxes, node, packet[0, lane], packet[1, lane], packet[2, lane])
        hopeful += gap < squares[lane]
    return hopeful > 0


@kernel
def _gap(boxes: Floats, node: int, z: float, y: float, x: float) -> float:
    """The squared distance from a point to a node's box."""
    return (
        max(max(boxes[node, 0, 0] - z, z - boxes[node, 1, 0]), 0.0) ** 2
        + max(max(boxes[node, 0, 1] - y, y - boxes[node, 1, 1]), 0.0) ** 2
        + max(max(boxes[node, 0, 2] - x, x - boxes[node, 1, 2]), 0.0) ** 2
    )
