"""The label_map.pbtxt of TensorFlow's object detection, whose ids count from 1."""

import re

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_records
from ioulab.readers.class_files.file import ClassFile

_ITEM = re.compile(r"item\s*:?\s*\{")
_TOKEN = re.compile(r"""#.*|[{}]|\b(\w+)\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)'|(-?\d+))""")


def read(file: ClassFile) -> ClassTable | None:
    if not _ITEM.match("\n".join(file.lines.values())):
        return None
    items: list[dict[str, str]] = []
    depth = 0
    for token in _TOKEN.finditer(file.text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 1 and token[0] == "{":
            items.append({})
        elif depth == 1 and token[1]:  # deeper ids are those of keypoints
            items[-1][token[1]] = token[2] or token[3] or token[4]
    records = [
        {"id": item.get("id"), "name": item.get("display_name") or item.get("name")}
        for item in items
    ]
    return table_of_records(records, file.location)
