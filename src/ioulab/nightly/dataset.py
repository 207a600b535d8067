"""One dataset's part of a refresh."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from ioulab.config.project import Model
from ioulab.errors import InputError
from ioulab.job.job import Job, Side
from ioulab.nightly.arrivals import (
    IngestedFiles,
    ListedFiles,
    await_files,
    only_settled,
    save_listings,
)
from ioulab.nightly.commands import predict
from ioulab.nightly.gate_checks import select_models
from ioulab.nightly.gates import Gatekeeper
from ioulab.nightly.summary import RefreshSummary
from ioulab.nightly.updates import Updater
from ioulab.pipeline.project import expand, with_models
from ioulab.pipeline.stages.dataset import (
    CountStage,
    IngestStage,
    ReportStage,
    ScoreStage,
    SplitStage,
)
from ioulab.pipeline.stages.stage import Stage
from ioulab.pipeline.tasks import task_of
from ioulab.store.history import append_run, read_history
from ioulab.tasks.counted import Counted
from ioulab.version import __version__

_PROBLEMS_RECORDED = 3


class DatasetRefresh:
    """A refresh in two steps, so that Snakemake can run between them.

    The constructor runs the prediction commands and waits for the truth's files to settle.
    `finish` ingests, counts, scores, judges the gates and adds the run to the history.

    A model that is still being written is left out whole, since half of one checkpoint's output
    and half of another's is neither model. Of the truth, only the newest files are left out.
    """

    def __init__(self, job: Job, summary: RefreshSummary) -> None:
        self.summary, self._history = summary, read_history(job.out, job.stores)
        damaged, lost_end = self._history.damaged, self._history.lost_end
        summary.warnings += [f"{path} is damaged, and is left out." for path in damaged]
        if lost_end and lost_end not in damaged:
            summary.warnings.append(f"{lost_end}, the entry of the last run, is gone.")
        self.job, self._failed = _find_models(job, summary)
        self._truth = await_files(self.job, self.job.references)
        self._ingested: dict[Side, IngestedFiles] = {}

    def stages_for_snakemake(self) -> list[Stage]:
        """The stages that read pixels or run a fold, for the sides whose files have settled."""
        if not all(listed.is_settled for listed in self._truth.values()):
            return []
        unsettled = [
            side for side, listed in self._models_without_folds.items() if not listed.is_settled
        ]
        counts = [CountStage(self.job, model) for model in self._models() if model not in unsettled]
        return [*self._splits(), *(IngestStage(self.job, side) for side in self._truth), *counts]

    def finish(self, updater: Updater, accept: Sequence[str]) -> None:
        job, summary = self.job, self.summary
        for side, listed in self._truth.items():
            stage = IngestStage(job if listed.is_settled else only_settled(job), side)
            self._ingest(updater, stage, listed)
        is_truth_complete = all(self._ingested[side].is_complete for side in self._truth)
        if not is_truth_complete:
            summary.warnings.append("The truth is still being written, so the gates are postponed.")
        # Snakemake is given nothing to do while the truth is still being written.
        can_count = is_truth_complete or updater.runs_stages
        counted = self._count_models(updater) if can_count else {}
        summary.waiting = [model for model in self._models() if model not in counted]
        summary.files = {_label(side): files.changes for side, files in self._ingested.items()}
        summary.failed = {model: _one_line(error) for model, error in self._failed.items()}
        summary.problems += [p for error in self._failed.values() for p in error.problems]
        if can_count and (counted or not job.dataset.models):
            updater.update_all(self._splits())
            if not counted:
                task_of(job).truth_classes()  # with no model, only this checks the truth
        self._note_changes(counted)
        self._publish(counted, select_models(accept, job.dataset.models), is_truth_complete)
        save_listings(job, self._ingested)

    @functools.cached_property
    def _models_without_folds(self) -> dict[Side, ListedFiles]:
        models = self.job.dataset.models
        return await_files(self.job, [name for name in self._models() if not models[name].split])

    def _models(self) -> list[str]:
        return [model for model in self.job.dataset.models if model not in self._failed]

    def _splits(self) -> list[Stage]:
        return [SplitStage(self.job, split) for split in self.job.dataset.splits]

    def _ingest(self, updater: Updater, stage: IngestStage, listed: ListedFiles) -> None:
        receipt = None
        if listed.is_settled or stage.side in self._truth:
            with contextlib.suppress(InputError):  # counting raises it again
                receipt = updater.update(stage)
        decoded = receipt.decoded if receipt else 0
        self._ingested[stage.side] = listed.after_ingest(self.job, stage.side, decoded)

    def _count_models(self, updater: Updater) -> dict[str, Counted]:
        job = self.job
        # Until its folds are made and predicted, a cross-validated model's files are not known.
        for model in (model for model in self._models() if job.dataset.models[model].split):
            with self._noting_failure(model):
                updater.update_all(IngestStage(job, model).needs())
        by_fold = await_files(job, [m for m in self._models() if job.dataset.models[m].split])
        listings = by_fold | self._models_without_folds
        for model in self._models():
            self._ingest(updater, IngestStage(job, model), listings[model])
        counted = {}
        for model in (model for model in self._models() if self._ingested[model].is_complete):
            with self._noting_failure(model):
                updater.update(stage := CountStage(job, model))
                counted[model] = stage.counted()
        return counted

    @contextlib.contextmanager
    def _noting_failure(self, model: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._failed[model] = error

    def _note_changes(self, counted: Mapping[str, Counted]) -> None:
        history = self._history
        digests = {m: entry["digest"] for run in history.runs for m, entry in run["models"].items()}
        before = history.latest.get("listed", [])
        self.summary.models = {
            "new": [model for model in counted if model not in digests or model not in before],
            "changed": [
                model
                for model, today in counted.items()
                if model in before and digests.get(model) not in (None, today.prediction_digest)
            ],
            "removed": [model for model in before if model not in self.job.dataset.models],
        }
        last = history.scored_runs[-1:]
        self.summary.last_run = last[0] if last else {}
        self.summary.data_changed = any(
            run["data_digest"] != today.truth_digest for run in last for today in counted.values()
        )

    def _publish(
        self, counted: Mapping[str, Counted], accepted: Collection[str], is_truth_complete: bool
    ) -> None:
        """Write the results, judge the gates, add to the history, and write the report.

        One history entry holds both the verdicts and the baselines, so a crash cannot part them.
        """
        job, summary = self.job, self.summary
        known = {**counted, **self._counts_of_last_run(summary.waiting)}
        shown = {model: known[model] for model in job.dataset.models if model in known}
        scores = ScoreStage(job, shown, summary.failed, summary.notices)
        if shown:
            scores.update()
            summary.document = scores.document()
        time = datetime.now(UTC).isoformat(timespec="seconds")
        judged = counted if is_truth_complete else {}
        gates = Gatekeeper(replace(job, is_ingested=True), judged, self._history, accepted, time)
        gates.judge()
        summary.verdicts = gates.verdicts
        summary.problems += gates.problems
        entry = {"time": time, **self._entry(shown), **gates.state_to_keep()}
        append_run(job.out, job.stores, entry)
        if shown:
            ReportStage(scores).update()

    def _counts_of_last_run(self, models: Collection[str]) -> dict[str, Counted]:
        """A model that is being rewritten keeps its last scores while the truth is the same."""
        kept = {}
        for model, run in itertools.product(models, self._history.scored_runs[-1:]):
            with contextlib.suppress(InputError):
                if model in run["models"]:
                    stored = CountStage(self.job, model).counted()
                    digests = (stored.truth_digest, stored.prediction_digest)
                    if digests == (run["data_digest"], run["models"][model]["digest"]):
                        kept[model] = stored
        return kept

    def _entry(self, shown: Mapping[str, Counted]) -> dict[str, Any]:
        summary = self.summary
        scored = summary.document["models"] if summary.document else {}
        return {
            "version": __version__,
            "data_digest": next((counted.truth_digest for counted in shown.values()), None),
            "models": {
                model: {
                    "digest": counted.prediction_digest,
                    **{key: scored[model][key] for key in ("samples", "scores", "metrics")},
                }
                for model, counted in shown.items()
            },
            "listed": list(self.job.dataset.models),
            "failed_models": summary.failed,
            "files": {side: asdict(changes) for side, changes in summary.files.items()},
            "gates": [asdict(verdict) for verdict in summary.verdicts],
        }


def _find_models(job: Job, summary: RefreshSummary) -> tuple[Job, dict[str, InputError]]:
    """Run the models' commands, and only then expand the globs, which they may have added to."""
    errors = predict(job, [name for name, model in job.dataset.models.items() if not model.split])
    expanded: dict[str, Mapping[str, Model]] = {}
    for entry, model in job.dataset.models.items():
        try:
            expanded[entry] = expand(job.dataset, entry)
        except InputError as error:
            expanded[entry], errors[entry] = {}, error
        if not expanded[entry] and entry not in errors:
            summary.warnings.append(f"No model matches {model.path}.")
    failed = {name: error for entry, error in errors.items() for name in expanded[entry] or [entry]}
    return replace(job, config=with_models(job.config, job.name, expanded.values())), failed


def _label(side: Side) -> str:
    return f"models/{side}" if isinstance(side, str) else side.value


def _one_line(error: InputError) -> str:
    problems = list(dict.fromkeys(error.problems))
    shown = "; ".join(f"{p.subject}: {p.cause}" for p in problems[:_PROBLEMS_RECORDED])
    more = len(problems) - _PROBLEMS_RECORDED
    return f"{shown}; and {more:,} more" if more > 0 else shown
