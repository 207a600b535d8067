"""A folder of flat masks as one volume, whose first axis runs through the files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.runs import Runs
from ioulab.errors import input_error
from ioulab.ordering import natural_key
from ioulab.phrases import some_names
from ioulab.readers.layouts.assembled import (
    Assembled,
    MaskListing,
    Opener,
    folder_entry,
    notes_of_parts,
    part_settings,
)
from ioulab.readers.naming import without_role_folder
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry

_LAST_NUMBER = re.compile(r"(\d{1,15})\D*$")


@dataclass(frozen=True, slots=True)
class _Stack(Assembled):
    def mask(self, source: Source, open_part: Opener) -> Mask:
        settings = part_settings(source).model_copy(update={"channels": source.channels})
        masks = [open_part(part, settings) for part in self.parts]
        shape = masks[0].shape
        for part, mask in zip(self.parts, masks, strict=True):
            if len(mask.shape) != 2 or mask.shape != shape:
                cause = f"has the shape {mask.shape}, but the first slice of its folder has {shape}"
                raise input_error(part, cause, "give a folder of flat masks of one size.")
        slices = [replace(mask.read(0, shape[0]), shape=(1, *shape)) for mask in masks]
        volume = Runs.stacked(slices)
        return Mask(volume.shape, volume.rows, notes=notes_of_parts(masks))


def list_slices(files: Mapping[str, Entry], source: Source) -> MaskListing:
    folders: dict[str, list[str]] = {}
    for file_id in sorted(files, key=natural_key):
        folders.setdefault(without_role_folder(file_id.rpartition("/")[0]), []).append(file_id)
    entries: dict[str, Entry] = {}
    for folder, file_ids in folders.items():
        entry = folder_entry(folder, [files[file_id] for file_id in file_ids], source, _Stack)
        entries[entry.name] = entry
    uneven = [folder or "." for folder, file_ids in folders.items() if not _is_even(file_ids)]
    note = (
        f"In {len(uneven):,} folders of {source.path} the slices' numbers do not rise in even "
        f"steps, so some may be missing or of another volume: {some_names(uneven)}. Slices are "
        "stacked in the order of their names, and compared by their place in the stack."
    )
    return MaskListing(entries, [note] if uneven else [])


def _is_even(file_ids: list[str]) -> bool:
    found = [_LAST_NUMBER.search(file_id.rpartition("/")[2]) for file_id in file_ids]
    steps = set(np.diff([int(match[1]) for match in found if match]).tolist())
    return all(found) and len(steps) <= 1 and min(steps, default=1) > 0
