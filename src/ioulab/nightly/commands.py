"""Runs the prediction commands of the models that are not cross-validated."""

import contextlib
import os
from collections.abc import Iterable
from typing import IO

from ioulab.errors import InputError, input_error
from ioulab.job.folders import folder_name
from ioulab.job.job import Job
from ioulab.pipeline.shell import make_folder_for, run_command

_TAIL_BYTES = 400


def predict(job: Job, models: Iterable[str]) -> dict[str, InputError]:
    """Run the command of each of those models that has one, and return the failures."""
    failed = {}
    for model in (model for model in models if job.dataset.models[model].command):
        try:
            _run_once(job, model)
        except InputError as error:
            failed[model] = error
    return failed


def _run_once(job: Job, name: str) -> None:
    model = job.dataset.models[name]
    values = {
        "output": model.path,
        "truth": job.dataset.truth.path,
        "model": name,
        "dataset": job.name,
    }
    if "*" not in model.path:
        # If the folder cannot be made, the command fails, and only this model is reported.
        with contextlib.suppress(OSError):
            make_folder_for(model.path)
    path = job.out / "logs" / "predict" / f"{folder_name(name)}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    subject = f"model {name}"
    with path.open("wb+") as log:
        status = run_command(
            str(model.command),
            values,
            model.workdir,
            subject=subject,
            timeout=model.timeout,
            log=log,
        )
        if status:
            cause = f"its command ended with status {status}{_last_line(log)}"
            raise input_error(subject, cause, f"see {path}.")


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f" ({lines[-1].strip()})" if lines else ""
