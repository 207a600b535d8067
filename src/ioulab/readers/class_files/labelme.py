"""LabelMe's lists: labels.txt, which counts from -1, and the label_names.txt of each image."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.labels.names import name_key
from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_records
from ioulab.readers.class_files.file import ClassFile
from ioulab.readers.files import list_files
from ioulab.readers.text import text_of

_IMAGE_CLASS_LIST = "label_names.txt"
_ENTRIES_TO_GLANCE_AT = 20


def read(file: ClassFile) -> ClassTable | None:
    names = list(file.lines.values())
    if names[:1] != ["__ignore__"]:
        return None
    table = table_of_records([{"name": name} for name in names[1:]], file.location)
    return replace(table, void_ids=[-1, 255] if len(names) <= 256 else [-1])  # a PNG holds 255


def check_numbering(truth: Source, declared: Mapping[str, int], encoding: str | None) -> None:
    """Refuse exported folders in which one value is several classes, or not the `declared` one.

    LabelMe's export of single images numbers only the classes that each image has.
    """
    if not _may_be_export(truth):
        return
    value_of = {name_key(name): value for name, value in declared.items()}
    first: dict[int, tuple[str, str]] = {}
    for file in list_files(truth.path, (".txt",)):
        if posixpath.basename(file.name) != _IMAGE_CLASS_LIST:
            continue
        for value, name in enumerate(ClassFile(str(file), text_of(file, encoding)).lines.values()):
            other_name, other_file = first.setdefault(value, (name, str(file)))
            if name_key(other_name) != name_key(name):
                raise input_error(
                    file,
                    f"says that {value} is {name}, but in {other_file} it is {other_name}: "
                    "LabelMe has numbered the classes of each image apart",
                    "export all images with one list, by LabelMe's labelme2voc.py --labels FILE.",
                )
    moved = {v: name for v, (name, _) in first.items() if value_of.get(name_key(name), v) != v}
    if moved:
        value, name = next(iter(moved.items()))
        pairs = ",".join(f"{old}:{value_of[name_key(new)]}" for old, new in moved.items())
        raise input_error(
            first[value][1],
            f"says that {value} is {name}, but the classes have it as {value_of[name_key(name)]}",
            f"add --truth-map {pairs}.",
        )


def _may_be_export(source: Source) -> bool:
    """A cheap test for LabelMe's export, so that other datasets are not listed a second time."""
    if (source.suffix or "").strip("/") in ("label", "label.png"):
        return True
    if not os.path.isdir(source.path):  # noqa: PTH112 (never raises)
        return False
    with os.scandir(source.path) as entries:
        return any(
            os.path.exists(f"{entry.path}/{_IMAGE_CLASS_LIST}")  # noqa: PTH110 (never raises)
            for entry in islice(entries, _ENTRIES_TO_GLANCE_AT)
        )
