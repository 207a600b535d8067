"""The length of a pixel along each axis, from a mask's header or from the `spacing` setting."""

import functools
import re
from typing import NamedTuple

import numpy as np

from ioulab.config.spacing import DEGREES, PIXELS, Spacing, Steps
from ioulab.errors import input_error
from ioulab.readers.grids import Facts, facts_of
from ioulab.readers.mismatches import MaskHeader

_UNITS_BY_METRES = {1e3: "km", 1.0: "m", 0.01: "cm", 1e-3: "mm", 1e-6: "µm", 1e-9: "nm"}
_GEOGRAPHIC_SYSTEM = re.compile(r"EPSG:4[0-36-9]\d\d$|GEOG")


class StoredSpacing(NamedTuple):
    steps: Steps  # of the axes that are longer than one pixel; none if the file does not say
    unit: str


@functools.lru_cache(maxsize=256)
def stored_spacing(grid: str) -> StoredSpacing:
    facts = facts_of(grid)
    if "spacing" in facts:
        return StoredSpacing(tuple(facts["spacing"]), "mm")
    if facts.get("space") == "map":
        is_geographic = _GEOGRAPHIC_SYSTEM.match(facts["system"] or "")
        return StoredSpacing(_steps(facts), DEGREES if is_geographic else "map units")
    if facts.get("space") == "scanner":
        return StoredSpacing(_steps(facts), "mm")
    lines = [facts["along"].get(axis) for axis in facts.get("axes", ())]
    # Coordinates without a unit of length may be times, angles or mere indices.
    if not lines or not all(line and line["metres"] for line in lines):
        return StoredSpacing((), PIXELS)
    metres = min(line["metres"] for line in lines)
    metres = metres if metres in _UNITS_BY_METRES else 1.0
    steps = tuple(_steps(line)[0] * (line["metres"] / metres) for line in lines)
    return StoredSpacing(steps, _UNITS_BY_METRES[metres])


def _steps(grid: Facts) -> Steps:
    sides = zip(grid["edges"], grid["shape"], strict=True)
    return tuple(float(np.linalg.norm(edge)) / pixels for edge, pixels in sides)


def spacing_of(sample_id: str, truth: MaskHeader, declared: Spacing | None) -> Steps:
    """One length for each axis of the truth."""
    axes = len(truth.shape)
    if declared is None:
        steps = stored_spacing(truth.grid).steps
        if not all(steps):
            raise input_error(truth.file, "has pixels of size 0", "declare 'spacing' (--spacing).")
        remaining = iter(steps)
        return tuple(next(remaining, 1.0) if size > 1 else 1.0 for size in truth.shape)
    if isinstance(declared, str):
        return (1.0,) * axes
    if isinstance(declared, dict):
        if sample_id not in declared:
            cause = f"has no entry '{sample_id}' under 'spacing'"
            raise input_error(truth.file, cause, "give every sample its spacing.")
        declared = declared[sample_id]
    if len(declared) not in (1, axes):
        raise input_error(
            truth.file,
            f"has the shape {' × '.join(map(str, truth.shape))}, but 'spacing' has "
            f"{len(declared)} lengths",
            "give one for each axis, in that order. To stack a folder of slices into a volume, "
            "declare 'layout: slices' for both sides.",
        )
    return declared * (axes // len(declared))
