"""What a few files suggest about how a whole source should be read."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import PngImagePlugin

from ioulab.config.source import Source
from ioulab.errors import InputError
from ioulab.readers.channels import first_values
from ioulab.readers.masks import open_raster
from ioulab.readers.metadata import with_metadata_applied
from ioulab.readers.source_file import SourceFile, reading
from ioulab.readers.values import first_fraction

Item = TypeVar("Item")
_FILES_TO_PROBE = 8


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many items, evenly spaced, so that every folder has its share."""
    count = min(most, len(items))
    return [items[n * len(items) // count] for n in range(count)]


def suggest_reading(files: Sequence[SourceFile], source: Source) -> dict[str, tuple[Any, str]]:
    """The settings that these files need and the source lacks, each with its reason."""
    if source.threshold is not None or source.channels is not None or source.channel is not None:
        return {}
    scores: list[NDArray[Any]] = []
    for file in spread(files, _FILES_TO_PROBE):
        with suppress(InputError), reading(file):  # a check of all the files will name it
            raster = with_metadata_applied(open_raster(file, source)[0], source, str(file))
            if raster.is_lossy:
                return {"threshold": (127, "the files are lossy, so 0 and 255 are blurred")}
            if (
                raster.dtype.kind == "f"
                and first_fraction(values := first_values(raster)) is not None
            ):
                is_flat = raster.is_volume or sum(size > 1 for size in raster.shape) < 3
                if raster.channel_axis is not None or not is_flat:
                    return {"channels": ("argmax", "one score for each class")}
                scores.append(np.array([np.nanmin(values), np.nanmax(values)]))
    if not scores:
        return {}
    if np.min(scores) >= 0 and np.max(scores) <= 1:
        return {"threshold": (0.5, "the values look like probabilities")}
    if np.min(scores) < 0:
        return {"threshold": (0, "the values look like logits")}
    return {}


def palette_clash(used: Mapping[SourceFile, Sequence[int]]) -> str | None:
    """Two PNG files that give one colour different indices, as image optimisers leave them."""
    seen: dict[tuple[int, ...], tuple[int, SourceFile]] = {}
    for file, indices in used.items():
        colours = _palette(file)
        index_of = {colours[index]: index for index in indices if 0 <= index < len(colours)}
        if len(index_of) < len(indices):  # such a palette is not meant to tell classes apart
            continue
        for colour, index in index_of.items():
            first_index, first = seen.setdefault(colour, (index, file))
            if first_index != index:
                return f"RGB{colour} is index {first_index} in {first} but {index} in {file}"
    return None


def _palette(file: SourceFile) -> list[tuple[int, ...]]:
    if file.is_store or not file.name.lower().endswith(".png"):
        return []
    with suppress(InputError), reading(file):
        image = PngImagePlugin.PngImageFile(io.BytesIO(file.read_bytes()))
        if image.mode == "P" and image.palette is not None:
            entries = bytes(image.palette.palette)
            return [tuple(entries[at : at + 3]) for at in range(0, len(entries), 3)]
    return []
