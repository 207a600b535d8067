"""The polygons of a truth's vector files, in parts of neighbours, so that a window reads a few."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ioulab.store.group import read_group, write_group
from ioulab.store.parts import PARTS_FOLDER, part_location
from ioulab.store.variables import Variable, columns_of

KIND = "polygons"
_DIMENSIONS = {
    **dict.fromkeys(("feature", "label", "rings"), "polygon"),
    "vertices": "ring",
    "x": "vertex",
    "y": "vertex",
}


def write_polygons(store: str, columns: Mapping[str, NDArray[Any]]) -> str:
    """Write a part, and return its name."""
    variables = {name: Variable(_DIMENSIONS[name], values) for name, values in columns.items()}
    return write_group(f"{store}/{PARTS_FOLDER}", variables, is_fast=True)


def read_polygons(store: str, part: str) -> dict[str, NDArray[Any]]:
    return columns_of(read_group(part_location(store, part)))
