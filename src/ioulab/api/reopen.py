"""The counts behind a results folder, for questions that its scores alone cannot answer."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ioulab.config.project import Config
from ioulab.config.validation import validate
from ioulab.errors import input_error
from ioulab.execution.runner import Runner
from ioulab.job.job import TRUTH, Job
from ioulab.job.locks import exclusive
from ioulab.pipeline.tasks import task_of
from ioulab.readers.saved_results import RESULTS_FILE
from ioulab.tasks.counted import Counted


def check_models(subject: object, document: Mapping[str, Any], models: Iterable[str]) -> None:
    if unknown := [model for model in models if model not in document["models"]]:
        remedy = f"name one of: {', '.join(document['models'])}."
        raise input_error(subject, f"has no model '{unknown[0]}'", remedy)


@contextlib.contextmanager
def reopened(
    folder: Path,
    document: Mapping[str, Any],
    models: Iterable[str] | None = None,
    images: str | os.PathLike[str] | None = None,
) -> Iterator[tuple[Job, dict[str, Counted]]]:
    """The job that wrote `document` into `folder`, and its counts, from the stores alone.

    `images` takes the place of the photographs that the job had.
    """
    provenance, name = document.get("provenance", {}), document.get("name")
    # Without this check, reopening would leave locks beside a copied file.
    if "stores" not in provenance or not (provenance["stores"] or (folder / TRUTH.value).is_dir()):
        remedy = "give the --out folder of an evaluation of masks or objects."
        raise input_error(
            folder, "holds the results but not the stores that they came from", remedy
        )
    dataset = provenance["config"] | ({"images": os.fspath(images)} if images else {})
    settings = {
        "datasets": {name: dataset},
        "conventions": provenance["conventions"],
        "uncertainty": document["uncertainty"],
        "output": folder,
        "stores": provenance["stores"],
    }
    config = validate(Config, settings, lambda keys: f"{folder / RESULTS_FILE}: {keys}")
    with Runner() as runner, exclusive(folder):
        job = Job.alone(config, runner, is_ingested=True)
        counted = {model: task_of(job).count(model) for model in models or document["models"]}
        inputs = provenance["inputs"]
        for model, counts in counted.items():
            saved = inputs["truth"], inputs["models"][model]
            if (counts.truth_digest, counts.prediction_digest) != saved:
                cause = "the stores no longer hold the data that these results came from"
                raise input_error(folder, cause, "run the evaluation again.")
        yield job, counted
