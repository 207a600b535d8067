"""A binary mask for each class or organ of a sample, and a mask that is cut into numbered files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.errors import input_error
from ioulab.labels.maps import greys_as_values
from ioulab.labels.names import name_key
from ioulab.ordering import natural_key
from ioulab.phrases import some_names
from ioulab.readers.files import split_extension
from ioulab.readers.grids import grids_disagree
from ioulab.readers.layouts.assembled import (
    Assembled,
    MaskListing,
    Opener,
    folder_entry,
    notes_of_parts,
    part_settings,
)
from ioulab.readers.layouts.numbering import declared_labels, number_classes
from ioulab.readers.layouts.painting import LabelSpans, painted_mask, spans_where
from ioulab.readers.naming import PART_NUMBER, ROLE_SUFFIX, id_from_name, without_role_folder
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry

_IDS_TO_SURVEY = 1000


@dataclass(frozen=True, slots=True)
class _Merged(Assembled):
    """With `labels`, each part is the mask of one class. Without, the parts keep their values."""

    # In the order of the parts.
    labels: Mapping[str, int] = field(default_factory=dict, kw_only=True, hash=False)
    lacks_classes: bool = field(default=False, kw_only=True)

    def mask(self, source: Source, open_part: Opener) -> Mask:
        settings = part_settings(source)
        masks = [open_part(part, settings) for part in self.parts]
        first, notes = masks[0], list(notes_of_parts(masks))
        for part, mask in zip(self.parts, masks, strict=True):
            if mask.shape != first.shape or grids_disagree(first.grid, mask.grid):
                cause = f"has another size or grid than {self.parts[0]}, of the same sample"
                raise input_error(part, cause, "save all files of a sample on one grid.")
        layers: list[LabelSpans] = []
        for mask, label in zip(masks, [*self.labels.values()] or [0] * len(masks), strict=True):
            runs = mask.read(0, mask.shape[0])
            file_layers = _layers_of(runs.relabelled(greys_as_values(runs.values)))
            if label and sum(layer.label != NO_PREDICTION for layer in file_layers) > 1:
                notes.append(
                    "has a class file with several values besides 0, all of which are taken for "
                    "its class; if they are scores, declare a 'threshold'."
                )
            layers += [
                layer._replace(label=label) if label and layer.label != NO_PREDICTION else layer
                for layer in file_layers
            ]
        if self.lacks_classes:
            notes.append("has no file for some classes, which are taken to be empty there.")
        unique = tuple(dict.fromkeys(notes))
        return painted_mask(
            self, first.shape, layers, source, names=self.labels, grid=first.grid, notes=unique
        )


def _layers_of(runs: Runs) -> list[LabelSpans]:
    values = np.unique(runs.values).tolist()
    return [LabelSpans(value, spans_where(runs, runs.values == value)) for value in values if value]


def list_class_files(files: Mapping[str, Entry], source: Source) -> MaskListing:
    """A file's class is its stem, or with `labels` also a folder or an end of its stem."""
    names = sorted(declared_labels(source), key=len, reverse=True)
    samples: dict[str, dict[str, Entry]] = {}
    left_out = []
    for file_id, file in files.items():
        if (found := _sample_and_class(file_id, names)) is None:
            left_out.append(file.name)
        elif samples.setdefault(found[0], {}).setdefault(found[1], file) is not file:
            cause = f"is of the same sample and class as {samples[found[0]][found[1]]}"
            raise input_error(file, cause, "remove one, or choose with the source's 'suffix'.")
    if not samples:
        cause = f"has no file named for one of its 'labels'; it has {some_names(left_out)}"
        raise input_error(source.path, cause, "correct this source's 'labels'.")
    labels, notes = number_classes(
        {name for by_class in samples.values() for name in by_class}, source
    )
    if left_out:
        notes.append(
            f"{len(left_out):,} files of {source.path} are named for none of its 'labels', and are "
            f"left out: {some_names(left_out)}."
        )
    entries: dict[str, Entry] = {}
    for sample_id, by_class in samples.items():
        present = {name: labels[name] for name in sorted(by_class, key=lambda n: (labels[n], n))}
        parts, lacks = [by_class[name] for name in present], len(by_class) < len(names or labels)
        entry = folder_entry(sample_id, parts, source, _Merged, labels=present, lacks_classes=lacks)
        entries[entry.name] = entry
    return MaskListing(entries, notes)


def _sample_and_class(file_id: str, names: Sequence[str]) -> tuple[str, str] | None:
    *folders, stem = file_id.split("/")
    if not names or name_key(stem) in names:
        return without_role_folder("/".join(folders)), name_key(stem)
    for depth, folder in enumerate(folders):
        if name_key(folder) in names:
            return "/".join([*folders[:depth], *folders[depth + 1 :], stem]), name_key(folder)
    for name in names:
        for pattern in (rf"(.+)[_. -]{re.escape(name)}", rf"{re.escape(name)}[_. -](.+)"):
            if match := re.fullmatch(pattern, stem, re.IGNORECASE):
                return "/".join([*folders, match[1]]), name
    return None


def list_numbered_parts(files: Sequence[Entry], source: Source) -> tuple[MaskListing, list[Entry]]:
    """Group x_mask with x_mask_1 and so on. Also return the files that belong to no sample."""
    samples: dict[str, list[Entry]] = {}
    left_out = []
    for file in sorted(files, key=lambda file: natural_key(file.name)):
        stem, extension = split_extension(file.name)
        sample_id = id_from_name(file.name, source, file.is_store) or id_from_name(
            PART_NUMBER.sub("", stem) + extension, source, file.is_store
        )
        if sample_id:
            samples.setdefault(sample_id, []).append(file)
        else:
            left_out.append(file)
    entries = {
        sample_id: parts[0] if len(parts) == 1 else folder_entry(sample_id, parts, source, _Merged)
        for sample_id, parts in samples.items()
    }
    return MaskListing(entries), left_out


def class_file_doubts(files: Mapping[str, Entry], source: Source) -> Iterator[str]:
    """Warn if folders repeat a few file names without digits, which suggests a file per class."""
    paths = [file_id.rpartition("/") for file_id in islice(files, _IDS_TO_SURVEY)]
    folders, counts = {folder for folder, _, _ in paths}, Counter(stem for _, _, stem in paths)
    words = [
        stem
        for stem, count in counts.items()
        if 2 * count > len(folders) and not re.search(r"\d", stem) and len(stem) > 1
        if not ROLE_SUFFIX.search(stem.lower())
    ]
    is_nested = len(folders) > 1 or any(without_role_folder(path) != path for path in folders)
    if is_nested and len(words) > 1 and 4 * len(words) >= len(counts):
        yield (
            f"{source.path} seems to have a file for each class or organ ({some_names(words)}), "
            "but each file is scored as a sample of its own. To make each folder one sample, "
            "declare 'layout: file-per-class' for this source; 'layout: file-per-sample' confirms "
            "the present reading."
        )
