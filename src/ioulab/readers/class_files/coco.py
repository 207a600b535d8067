"""The categories of a COCO file, where Roboflow puts the project's name first."""

from typing import Any

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_records
from ioulab.readers.class_files.file import ClassFile


def read(file: ClassFile) -> ClassTable | None:
    categories = file.field("categories")
    if not isinstance(categories, list) or not all(isinstance(c, dict) for c in categories):
        return None
    if len(categories) < 2 or not _is_parent(*categories):
        return None
    # No object has the project's category, and in masks its id, 0, is the background.
    records = [{**categories[0], "name": "background"}, *categories[1:]]
    return table_of_records([{**r, "supercategory": None} for r in records], file.location)


def _is_parent(first: dict[str, Any], *others: dict[str, Any]) -> bool:
    is_root = str(first.get("id")) == "0" and first.get("supercategory") == "none"
    return is_root and all(other.get("supercategory") == first.get("name") for other in others)
