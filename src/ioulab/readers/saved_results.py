"""The files that an evaluation left in its output folder."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ioulab.document import FORMAT
from ioulab.errors import InputError, input_error
from ioulab.readers.source_file import reading
from ioulab.readers.text import decode_text

RESULTS_FILE, SAMPLES_FILE = "results.json", "samples.csv"
_REMEDY = "give the --out folder of an evaluation, or its results.json."
_OF_DOCUMENT = ("task", "headline", "rankings", "comparisons", "uncertainty", "classes")
_OF_MODEL = ("scores", "metrics", "intervals", "per_class", "samples", "worst", "details")
# The apostrophe written before a name that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\r])")


def results_file(location: Path) -> Path:
    """`location` is results.json, its folder, or the output of a config with one dataset."""
    if not location.is_dir():
        return location
    if (location / RESULTS_FILE).exists():
        return location / RESULTS_FILE
    datasets = sorted(location.glob(f"*/{RESULTS_FILE}"))
    if len(datasets) > 1:
        folders = ", ".join(str(path.parent) for path in datasets)
        cause = "holds the results of several datasets"
        raise input_error(location, cause, f"name one of: {folders}.")
    return datasets[0] if datasets else location / RESULTS_FILE


def read_document(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(decode_text(path.read_bytes()))
        if document["format"] != FORMAT:
            cause = f"has format {document['format']}, not {FORMAT}"
            raise input_error(path, cause, "upgrade ioulab.")
        models = document["models"].values()
        is_whole = {*_OF_DOCUMENT, "descriptions", "warnings"} <= document.keys()
        if not (is_whole and all(set(_OF_MODEL) <= model.keys() for model in models)):
            raise LookupError
    except FileNotFoundError as error:
        raise input_error(path, "does not exist", _REMEDY) from error
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise input_error(path, "does not hold ioulab's results", _REMEDY) from error
    return dict(document)


def read_samples(path: Path, sizes: Mapping[str, int]) -> dict[str, dict[str, Any]]:
    """Each model's ids and figures, given how many samples each has."""
    ids: dict[str, list[str]] = {model: [] for model in sizes}
    values: dict[str, list[float]] = {model: [] for model in sizes}
    with reading(path, "table of samples"), path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.reader(file)
        _, _, *names = next(lines)
        for written, sample_id, *cells in lines:
            model = written if written in ids else _GUARD.sub("", written)
            ids.setdefault(model, []).append(_GUARD.sub("", sample_id))
            values.setdefault(model, []).extend(float(cell or "nan") for cell in cells)
        columns = {m: np.reshape(values[m], (len(ids[m]), len(names))).T for m in ids}
    if {model: len(found) for model, found in ids.items()} != sizes:
        cause = f"does not have the samples of the {RESULTS_FILE} beside it"
        raise input_error(path, cause, "run the evaluation again.")
    return {m: {"id": ids[m], **dict(zip(names, columns[m], strict=True))} for m in ids}
