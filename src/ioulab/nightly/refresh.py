"""`ioulab refresh`: bring every dataset up to date, judge it, and add the run to its history."""

import contextlib
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ioulab.config.project import Model
from ioulab.conventions.presets import with_custom
from ioulab.errors import InputError, Problem
from ioulab.execution.runner import Runner
from ioulab.job.job import INSTANCES, TRUTH, Job, Side
from ioulab.job.locks import exclusive
from ioulab.nightly.arrivals import remember, take_in
from ioulab.nightly.commands import predict
from ioulab.nightly.gates import Gatekeeper, select_models
from ioulab.nightly.summary import SUMMARY_FILE, Refreshed, summary_markdown
from ioulab.pipeline.outputs import write_results
from ioulab.pipeline.project import expand, with_models
from ioulab.pipeline.report import write_report
from ioulab.pipeline.run import forget_markers
from ioulab.pipeline.score import score
from ioulab.pipeline.tasks import task_of
from ioulab.readers.config_file import read_config
from ioulab.store.folder import write_file
from ioulab.store.history import History, append_run, read_history
from ioulab.tasks.counted import Counted
from ioulab.version import __version__

_PROBLEMS_RECORDED = 3


def refresh_project(config_file: Path, accept: Sequence[str] = ()) -> list[Refreshed]:
    """Refresh each dataset. Faults of models and datasets are returned, not raised.

    The models that fit a pattern in `accept` become their own baselines, whatever they score.
    """
    config = read_config(config_file)
    with_custom(config.conventions)
    output = Path(config.output)
    outcomes = []
    with exclusive(output), Runner(config.cluster) as runner:
        for name in config.datasets:
            job = Job.in_project(config, name, runner)
            outcome = Refreshed(name, job.out)
            try:
                with exclusive(job.out):
                    _refresh(job, outcome, accept)
            except InputError as error:
                outcome.problems += error.problems
            outcomes.append(outcome)
        gated = [
            verdict.model
            for outcome in outcomes
            for verdict in outcome.verdicts
            if verdict.baseline is None
        ]
        outcomes[-1].problems += [
            Problem(
                f"--accept {name}",
                "names no model with a gate on its last good run",
                "correct the name.",
            )
            for name in accept
            if not select_models([name], gated)
        ]
        write_file(output / SUMMARY_FILE, summary_markdown(outcomes))
    return outcomes


def _refresh(job: Job, outcome: Refreshed, accept: Sequence[str]) -> None:
    forget_markers(job)
    history = read_history(job.out)
    outcome.warnings += [f"{path} is damaged, and is left out." for path in history.damaged]
    job, failed = _find_models(job, outcome)
    truth: list[Side] = [TRUTH, *([INSTANCES] if job.dataset.instances else [])]
    arrivals = take_in(job, truth)
    is_truth_whole = all(arrival.is_whole for arrival in arrivals.values())
    if not is_truth_whole:
        outcome.warnings.append("The truth is still being written, so the gates are postponed.")
    # Only now can the folds be made.
    failed |= predict(job, [name for name, model in job.dataset.models.items() if model.split])
    models = [model for model in job.dataset.models if model not in failed]
    arrivals |= take_in(job, models)
    outcome.files = {_label(side): arrival.changes for side, arrival in arrivals.items()}

    outcome.waiting = [model for model in models if not arrivals[model].is_whole]
    counted = {}
    for model in (model for model in models if arrivals[model].is_whole):
        try:
            counted[model] = task_of(job).count(model)
        except InputError as error:
            failed[model] = error
    outcome.failed = {model: _briefly(error) for model, error in failed.items()}
    outcome.problems += [problem for error in failed.values() for problem in error.problems]
    _note_changes(job, outcome, counted, history)
    _publish(job, outcome, counted, history, accept, is_truth_whole)
    remember(job, arrivals)


def _find_models(job: Job, outcome: Refreshed) -> tuple[Job, dict[str, InputError]]:
    """Run the models' commands, and only then expand the globs, which they may have added to."""
    errors = predict(job, [name for name, model in job.dataset.models.items() if not model.split])
    expanded: dict[str, Mapping[str, Model]] = {}
    for entry, model in job.dataset.models.items():
        try:
            expanded[entry] = expand(job.dataset, entry)
        except InputError as error:
            expanded[entry], errors[entry] = {}, error
        if not expanded[entry] and entry not in errors:
            outcome.warnings.append(f"No model matches {model.path}.")
    failed = {name: error for entry, error in errors.items() for name in expanded[entry] or [entry]}
    return replace(job, config=with_models(job.config, job.name, expanded.values())), failed


def _note_changes(
    job: Job, outcome: Refreshed, counted: Mapping[str, Counted], history: History
) -> None:
    digests = {m: own["digest"] for run in history.runs for m, own in run["models"].items()}
    before = history.runs[-1]["listed"] if history.runs else []
    outcome.models = {
        "new": [model for model in counted if model not in digests or model not in before],
        "changed": [
            model
            for model, own in counted.items()
            if model in before and digests.get(model) not in (None, own.prediction_digest)
        ],
        "removed": [model for model in before if model not in job.dataset.models],
    }
    last = history.scored_runs[-1:]
    outcome.data_changed = any(
        run["data_digest"] != own.truth_digest for run in last for own in counted.values()
    )


def _publish(
    job: Job,
    outcome: Refreshed,
    counted: Mapping[str, Counted],
    history: History,
    accept: Collection[str],
    is_truth_whole: bool,
) -> None:
    """The history entry holds the verdicts and the baselines, so the two change in one step."""
    known = {**counted, **_as_last_scored(job, outcome.waiting, history)}
    shown = {model: known[model] for model in job.dataset.models if model in known}
    document = score(job, shown, outcome.failed) if shown else None
    accepted = select_models(accept, job.dataset.models)
    gates = Gatekeeper(job, counted if is_truth_whole else {}, history, accepted)
    gates.judge()
    outcome.verdicts = gates.verdicts
    outcome.problems += gates.problems
    time = datetime.now(UTC).isoformat(timespec="seconds")
    baselines = gates.next_baselines(time)
    if document:
        document["warnings"] += outcome.notices
        write_results(job, document, shown)
        outcome.document = document
    elif not job.dataset.models:
        _check_truth(job)
    append_run(job.out, {"time": time, **_entry(job, outcome, shown), "baselines": baselines})
    if document:
        write_report(job, document, shown)


def _as_last_scored(job: Job, models: Collection[str], history: History) -> dict[str, Counted]:
    """A model that is being rewritten keeps its last scores, as long as the truth is the same."""
    stored, kept = replace(job, is_ingested=True), {}
    for model, run in itertools.product(models, history.scored_runs[-1:]):
        with contextlib.suppress(InputError):
            if model in run["models"]:
                own = task_of(stored).count(model)
                digests = (own.truth_digest, own.prediction_digest)
                if digests == (run["data_digest"], run["models"][model]["digest"]):
                    kept[model] = own
    return kept


def _check_truth(job: Job) -> None:
    """A dataset without models is only ingested and split."""
    from ioulab.pipeline.split import make_splits

    task_of(job).truth_classes()
    make_splits(job)


def _entry(job: Job, outcome: Refreshed, shown: Mapping[str, Counted]) -> dict[str, Any]:
    scored = outcome.document["models"] if outcome.document else {}
    return {
        "version": __version__,
        "data_digest": next((own.truth_digest for own in shown.values()), None),
        "models": {
            model: {
                "digest": own.prediction_digest,
                "samples": scored[model]["samples"],
                "scores": scored[model]["scores"],
            }
            for model, own in shown.items()
        },
        "listed": list(job.dataset.models),
        "failed_models": outcome.failed,
        "files": {side: asdict(changes) for side, changes in outcome.files.items()},
        "gates": [asdict(verdict) for verdict in outcome.verdicts],
    }


def _label(side: Side) -> str:
    return f"models/{side}" if isinstance(side, str) else side.value


def _briefly(error: InputError) -> str:
    problems = list(dict.fromkeys(error.problems))
    shown = "; ".join(f"{p.subject}: {p.cause}" for p in problems[:_PROBLEMS_RECORDED])
    more = len(problems) - _PROBLEMS_RECORDED
    return f"{shown}; and {more:,} more" if more > 0 else shown
