"""nnU-Net's dataset.json, whose labels may be regions, and whose label `ignore` is void."""

from dataclasses import replace

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_records
from ioulab.readers.class_files.file import ClassFile


def read(file: ClassFile) -> ClassTable | None:
    labels = file.field("labels")
    if not isinstance(labels, dict) or str(labels.get("background")) not in ("0", "0.0"):
        return None
    values_of = {
        name: [
            file.whole_number(value, f"labels.{name}")
            for value in (entry if isinstance(entry, list) else [entry])
        ]
        for name, entry in labels.items()
    }
    void = values_of.pop("ignore", [])
    if all(len(values) == 1 for values in values_of.values()):
        records = [{"name": name, "id": value} for name, (value,) in values_of.items()]
        return replace(table_of_records(records, file.location), void_ids=void)
    # Masks hold plain values on both sides: regions_class_order only says how nnU-Net wrote them.
    name_of = {values[0]: name for name, values in reversed(values_of.items()) if len(values) == 1}
    records = [
        {"name": name_of.get(value, f"label {value}"), "id": value}
        for value in sorted({value for values in values_of.values() for value in values})
    ]
    regions = {name: values for name, values in values_of.items() if any(values)}
    return replace(table_of_records(records, file.location), void_ids=void, regions=regions)
