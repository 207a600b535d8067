"""Whether the two masks of a pair can be compared pixel by pixel."""

import itertools
import math
from collections.abc import Iterator
from typing import Protocol

from ioulab.errors import Problem
from ioulab.phrases import some_names
from ioulab.readers.grids import GRID_REMEDY, MAP_REMEDY, Facts, as_map, facts_of, grids_disagree

Shape = tuple[int, ...]


class MaskHeader(Protocol):
    """What is known of a mask without its pixels."""

    @property
    def file(self) -> str: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def grid(self) -> str: ...


def mismatches(truth: MaskHeader, other: MaskHeader, resize: bool) -> Iterator[Problem]:
    """Every reason not to count a pair. With `resize`, the two may differ in size."""
    if truth.shape == other.shape and truth.grid == other.grid:
        return
    facts = facts_of(truth.grid), facts_of(other.grid)
    yield from _other_labels(truth, other, *facts)
    sizes = [" × ".join(map(str, mask.shape)) for mask in (other, truth)]
    sized = f"has size {sizes[0]}, but its truth {truth.file} has {sizes[1]}"
    if len(truth.shape) != len(other.shape):
        yield Problem(other.file, sized, size_remedy(truth.shape, other.shape))
    elif _name_other_orders(*facts):
        cause = f"has its axes in another order than its truth {truth.file}"
        yield Problem(other.file, cause, _transposing_remedy(truth, other))
    elif _order_is_unknown(*facts) and _looks_transposed(truth.shape, other.shape):
        cause = f"{sized}, so its axes look transposed"
        yield Problem(other.file, cause, _transposing_remedy(truth, other))
    elif off_grid := grids_disagree(truth.grid, other.grid):
        remedy = MAP_REMEDY if all(map(as_map, facts)) else GRID_REMEDY
        yield Problem(other.file, f"is off the grid of {truth.file}: {off_grid}", remedy)
    elif truth.shape != other.shape and not resize:
        yield Problem(other.file, sized, size_remedy(truth.shape, other.shape))


def axis_doubts(truth: MaskHeader, other: MaskHeader) -> Iterator[str]:
    """Notes on the other mask of a pair that can be counted, but might be transposed."""
    if truth.shape == other.shape and truth.grid == other.grid:
        return
    facts = facts_of(truth.grid), facts_of(other.grid)
    if not _order_is_unknown(*facts):
        return
    long = [size for size in truth.shape if size > 1]
    shape_proves_order = truth.shape == other.shape and len(set(long)) == len(long)
    if sum(bool(_order(side)) for side in facts) == 1 and not shape_proves_order:
        if any(side.get("order") == "xyz" for side in facts):
            yield (
                "is paired with its truth although only one of them says that its axes run x, y, "
                "z, and nnU-Net, SimpleITK and stacks of pictures store z, y, x; "
                + _transposing_remedy(truth, other)
            )
    elif len(truth.shape) == 2 and _is_portrait(truth.shape) * _is_portrait(other.shape) < 0:
        yield (
            "is stretched between portrait and landscape, so it may be transposed; "
            + _transposing_remedy(truth, other)
        )


def size_remedy(truth: Shape, prediction: Shape) -> str:
    """What to do about a truth and a prediction of different shapes."""
    smaller, larger = sorted((truth, prediction), key=lambda shape: (len(shape), math.prod(shape)))
    # One row of colours, (1, W, 3), has lost its first axis by now.
    if len(smaller) < len(larger) or (smaller[0] == 1 and larger == (smaller[-1], 3)):
        side = "truth" if larger == truth else "prediction"
        return (
            f"say what the {side}'s extra axis holds: 'channels: colours' for RGB (with a colour "
            "table as the classes, unless the three are equal), 'channels: argmax' for scores or "
            "one-hot classes, or 'channels: overlapping'; 'channel_axis' says which axis it is. "
            "A volume with one score for each voxel needs a 'threshold'."
        )
    return (
        "save predictions at the size of their truth, or declare 'resize: nearest' (--resize "
        "nearest) to resize predictions to the truth."
    )


def _other_labels(truth: MaskHeader, other: MaskHeader, *facts: Facts) -> Iterator[Problem]:
    """Masks that name their labels must give each name the same number."""
    true, given = (side.get("labels", {}) for side in facts)
    clashes = [
        f"{name} is {given[name]} here and {label} there"
        for name, label in true.items()
        if given.get(name, label) != label
    ]
    true_names = {label: name for name, label in true.items()}
    if true.keys() & given.keys():  # with no name in common, the sides just use other names
        clashes += [
            f"{label} is {name} here and {true_names[label]} there"
            for name, label in given.items()
            if name not in true and label in true_names
        ]
    if clashes:
        yield Problem(
            other.file,
            f"numbers its classes otherwise than {truth.file}: {some_names(clashes)}",
            "declare the same 'labels' for both sources, as in 'labels: [liver, spleen]'. For "
            "3D Slicer files, export both with one colour table, or declare 'geometry: ignore' "
            "and a 'prediction_map'.",
        )


def _order(grid: Facts) -> str:
    """The spatial axes in the order read, such as zyx, if the file tells."""
    names = [name.lower() for name in grid.get("axes", ())]
    return "".join(names) if names and set(names) <= set("xyz") else grid.get("order", "")


def _order_is_unknown(truth: Facts, other: Facts) -> bool:
    """Whether neither the user nor both files have said how the axes correspond."""
    is_declared = truth.get("order") == "declared" or other.get("order") == "declared"
    are_placed = "space" in truth and truth["space"] == other.get("space")
    return not (is_declared or are_placed or (truth.get("axes") and other.get("axes")))


def _name_other_orders(truth: Facts, other: Facts) -> bool:
    orders = _order(truth), _order(other)
    is_sorted = [order == "".join(sorted(order)) for order in orders]
    return all(orders) and _order_is_unknown(truth, other) and is_sorted[0] != is_sorted[1]


def _looks_transposed(truth: Shape, other: Shape) -> bool:
    if truth == other:
        return False
    if sorted(truth) == sorted(other):
        return True
    # A volume may have been resampled as well. Then only its proportions show the reversal.
    return len(truth) > 2 and _distortion(truth, other[::-1]) ** 2 < _distortion(truth, other) / 2


def _distortion(truth: Shape, other: Shape) -> float:
    ratios = [a / b for a, b in zip(truth, other, strict=True)]
    return max(ratios) / min(ratios)


def _is_portrait(shape: Shape) -> int:
    """1 for portrait, -1 for landscape and 0 for a square."""
    return (shape[0] > shape[1]) - (shape[0] < shape[1])


def _transposing_remedy(truth: MaskHeader, other: MaskHeader) -> str:
    truth_facts, other_facts = facts_of(truth.grid), facts_of(other.grid)
    # The side without a header is turned to fit the one that has it.
    turns_truth = other_facts.get("order") == "xyz" and truth_facts.get("order") != "xyz"
    side, fixed_side = ("truth", "prediction") if turns_truth else ("prediction", "truth")
    turned, fixed = (truth, other) if turns_truth else (other, truth)
    axes = tuple(range(len(turned.shape)))
    fitting = [
        order
        for order in (itertools.permutations(axes) if len(axes) <= 3 else ())
        if order != axes and tuple(turned.shape[axis] for axis in order) == fixed.shape
    ][::-1] or [axes[::-1]]
    best, *rivals = ("true" if order == axes[::-1] else str(list(order)) for order in fitting)
    remedy = f"declare 'transpose: {best}' for the {side} (--set '{side}.transpose={best}')"
    if facts_of(fixed.grid).get("reoriented"):
        remedy += f" and 'geometry: ignore' for the {fixed_side}"
    if rivals:
        remedy += f". The shapes also fit the order {rivals[0]}"
    return f"{remedy}. If the axes are right as they are, declare transpose as false."
