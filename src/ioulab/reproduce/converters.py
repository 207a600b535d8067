"""Downloads that must be rewritten before a protocol can read them."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from ioulab.readers.source_file import reading
from ioulab.report.tables import to_csv

_VOID_CLASS = "neutral"  # Dataset Ninja's name for the outlines that Pascal VOC does not score


def counts_from_dataset_ninja(file: Path) -> str:
    """Turn Dataset Ninja's classes_per_image.json into a CSV table of pixels by class.

    Each class has two columns of the same name: its number of objects, and its share of the image
    in percent. An image has a row for each subset that it is in. Test images have no objects.
    """
    with reading(file, "table of class areas"):
        table = json.loads(file.read_bytes())
        columns = table["columns"]
        name, height, width = map(columns.index, ("Image", "Height", "Width"))
        share_columns = {"background": columns.index("Unlabeled")}
        for at, options in enumerate(table["columnsOptions"]):
            if options and options.get("subtitle") == "covered area":
                share_columns[columns[at]] = at
        object_columns = [at for label, at in share_columns.items() if label != "background"]
        share_columns.pop(_VOID_CLASS, None)
        pixels = {
            Path(row[name]).stem: [
                round(row[at] * row[height] * row[width] / 100) for at in share_columns.values()
            ]
            for row in table["data"]
            if any(row[at] for at in object_columns)
        }
    rows = [["id", *share_columns], *([image, *counts] for image, counts in pixels.items())]
    return to_csv(rows).replace("\r\n", "\n")  # claims pin these very bytes


# By the value of an input's `convert`. Each gives the text of the file that the protocol reads.
CONVERTERS: Mapping[str, Callable[[Path], str]] = {"dataset-ninja": counts_from_dataset_ninja}
