"""What the real tools printed, from every recorded*.json."""

import json
from pathlib import Path

RECORDS = {
    path.stem.removeprefix("recorded").lstrip("_") or "masks": json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("recorded*.json"))
}


def names_run(*records):
    """The presets that those records hold, by default all of them."""
    cases = (case for name in records or RECORDS for case in RECORDS[name]["scores"].values())
    return sorted({name for scores in cases for name in scores})


def figures_of(results):
    (model,) = results.document["models"].values()
    return model["scores"] | model["metrics"]
