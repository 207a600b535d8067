"""JSON and YAML in general: the files of Ultralytics, Hugging Face, Datumaro and Mapillary."""

from dataclasses import replace
from typing import Any

from ioulab.errors import input_error
from ioulab.labels.presets import ClassTable
from ioulab.limits import MAX_CLASSES
from ioulab.readers.class_files.columns import LAYOUT, are_whole, is_marked, table_of_records
from ioulab.readers.class_files.file import ClassFile

_CLASS_KEYS = (
    *("id2label", "names", "labels", "classes", "categories"),
    *("label2id", "label_map", "label_names", "class_names"),
)
_PALETTE_KEYS = ("palette", "segmentation_colors")
_VOID_KEYS = ("ignore_index", "ignore_label", "ignore_value", "semantic_loss_ignore_index")
_REDUCING_KEYS = ("reduce_zero_label", "do_reduce_labels", "reduce_labels")


def read(file: ClassFile) -> ClassTable | None:
    if not file.is_document:
        return None
    key = next((key for key in _CLASS_KEYS if isinstance(file.field(key), dict | list)), None)
    count = None if file.field("nc") is None else file.whole_number(file.field("nc"), "nc")
    if key is None and count is not None:
        return table_of_records(_records(list(range(min(count, MAX_CLASSES + 1)))), file.location)
    classes = file.document if key is None else file.field(key)
    records = _records(classes)
    if key == "label2id" and isinstance(classes, dict):  # even where the names are numbers
        records = [{"name": name, "id": value} for name, value in classes.items()]
    if not records:
        raise input_error(file.location, "holds no list of classes", LAYOUT)
    if key is None:
        return table_of_records(records, file.location)
    if count not in (None, len(records)):
        raise file.fault("nc", f"is {count}, but {key} lists {len(records)} classes")
    return _with_settings(table_of_records(_coloured(records, file), file.location), file)


def _records(classes: Any) -> list[dict[str, Any]]:
    """From a list of names or of records, or a mapping between names and ids or colours."""
    if isinstance(classes, list):
        return [entry if isinstance(entry, dict) else {"name": entry} for entry in classes]
    if not isinstance(classes, dict):
        return []
    if are_whole(classes):
        return [
            {"id": key, **(entry if isinstance(entry, dict) else {"name": entry})}
            for key, entry in sorted(
                classes.items(), key=lambda item: float(item[0].replace(",", "."))
            )
        ]
    heading = "id" if are_whole(map(str, classes.values())) else "colour"
    return [
        {"name": name, **(entry if isinstance(entry, dict) else {heading: entry})}
        for name, entry in classes.items()
    ]


def _coloured(records: list[dict[str, Any]], file: ClassFile) -> list[dict[str, Any]]:
    for key in _PALETTE_KEYS:
        if isinstance(palette := file.field(key), list) and len(palette) == len(records):
            return [
                {"id": row, **record, "colour": colour}
                for row, (record, colour) in enumerate(zip(records, palette, strict=True))
            ]
    return records


def _with_settings(table: ClassTable, file: ClassFile) -> ClassTable:
    """Apply, or else mention, the keys beside the classes that bear on what the values mean."""
    name_of = dict(zip(table.ids or range(len(table.names)), table.names, strict=True))
    void, notes = list(table.void_ids), list(table.notes)
    for key in (key for key in _VOID_KEYS if are_whole([str(file.field(key))])):
        if (value := file.whole_number(file.field(key), key)) not in name_of:
            void.append(value)
        else:
            notes.append(
                f"{file.location} gives {key} as {value}, but also lists that value as the class "
                f"'{name_of[value]}', which is scored. To make it void, add --ignore {value}."
            )
    notes += (
        f"{file.location} sets {key}, which is not applied, since it does not say which masks "
        "count from 1. If the truth does, add --truth-map reduce-zero."
        for key in _REDUCING_KEYS
        if is_marked(file.field(key))
    )
    background = {str(value): name for value, name in name_of.items()}.get(
        str(file.field("background_label"))
    )
    return replace(table, void_ids=void or (), notes=notes or (), background=background)
