"""The counts behind a results folder, for questions that its scores alone cannot answer."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ioulab.config.project import Config
from ioulab.config.validation import validate
from ioulab.errors import input_error
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.job.locks import exclusive
from ioulab.pipeline.outputs import RESULTS_FILE
from ioulab.pipeline.tasks import task_of
from ioulab.tasks.counted import Counted


@contextlib.contextmanager
def reopened(folder: Path, document: Mapping[str, Any]) -> Iterator[tuple[Job, dict[str, Counted]]]:
    """The job that wrote `document` into `folder`, and its counts, from the stores alone."""
    provenance, name = document["provenance"], document["name"]
    settings = {
        "datasets": {name: provenance["config"]},
        "conventions": provenance["conventions"],
        "output": folder,
        "stores": provenance["stores"],
    }
    config = validate(Config, settings, lambda keys: f"{folder / RESULTS_FILE}: {keys}")
    with Runner() as runner, exclusive(folder):
        job = Job.alone(config, runner, is_ingested=True)
        counted = {model: task_of(job).count(model) for model in document["models"]}
        inputs = provenance["inputs"]
        for model, own in counted.items():
            if (own.truth_digest, own.prediction_digest) != (
                inputs["truth"],
                inputs["models"][model],
            ):
                cause = "the stores no longer hold the data that these results came from"
                raise input_error(folder, cause, "run the evaluation again.")
        yield job, counted
