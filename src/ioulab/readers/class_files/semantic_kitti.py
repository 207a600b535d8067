"""SemanticKITTI's YAML, which merges the values in its files into the classes that it scores."""

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import is_marked, table_of_records
from ioulab.readers.class_files.file import ClassFile


def read(file: ClassFile) -> ClassTable | None:
    if not (file.field("labels") and file.field("learning_map")):
        return None
    names, ignored = _by_number(file, "labels"), _by_number(file, "learning_ignore")
    class_of, main_value = (
        {number: file.whole_number(entry, key) for number, entry in _by_number(file, key).items()}
        for key in ("learning_map", "learning_map_inv")
    )
    # A class is named after the value that learning_map_inv gives it, or else after its first.
    main_value = {merged: value for value, merged in reversed(class_of.items())} | main_value
    if unnamed := [value for value in main_value.values() if value not in names]:
        raise file.fault("labels", f"has no name for {unnamed[0]}")
    records = [
        {
            "name": names[main_value[class_of[value]]],
            "id": value,
            "ignore": is_marked(ignored.get(class_of[value])),
        }
        for value in sorted(class_of, key=lambda v: (class_of[v], v != main_value[class_of[v]], v))
    ]
    return table_of_records(records, file.location)


def _by_number(file: ClassFile, key: str) -> dict[int, object]:
    entries = file.field(key) or {}
    if not isinstance(entries, dict):
        raise file.fault(key, "is not a mapping from label values")
    return {file.whole_number(number, key): entry for number, entry in entries.items()}
