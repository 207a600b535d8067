"""Keeps the counts of a model's last good run, and scores them again under today's settings.

A baseline is a copy of the indexes and tables of the truth and the model, without their pixels,
and for a cross-validated model of its folds.
"""

import contextlib
import csv
import functools
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ioulab.config.project import DISPLAY_KEYS, Dataset
from ioulab.config.source import Source
from ioulab.conventions.scorer import Scorer
from ioulab.conventions.uncertainty import TIE
from ioulab.digests import digest_bytes, digest_json
from ioulab.errors import InputError, input_error
from ioulab.execution.runner import Runner
from ioulab.job.folders import folder_name
from ioulab.job.job import Job, Reference, remembered
from ioulab.job.samples import sample_info
from ioulab.nightly.arrivals import LISTING_STORE
from ioulab.pipeline.split import FOLDS_FILE, make_splits
from ioulab.pipeline.split_files import folds_csv
from ioulab.pipeline.tasks import task_of
from ioulab.store import format_1
from ioulab.store.folder import list_names, read_file, write_file
from ioulab.store.history import History
from ioulab.store.manifests import Manifest, copy_shard, shard_is_intact
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.counted import Counted
from ioulab.tasks.shards import FIGURES_STORE

BASELINES_FOLDER = "baselines"
# The settings that say how a dataset's files are read. A baseline keeps those of its day.
_READING = {"truth", "instances", "prediction_map"}


@dataclass(frozen=True)
class Baseline:
    """What the history records of a baseline. Older ones lack the fields that have defaults."""

    time: str
    key: str  # the name of its folder
    data_digest: str
    digest: str  # of the predictions
    settings: Mapping[str, Any]  # those for reading the files
    scores: Mapping[str, float] = field(default_factory=dict)  # as published that day
    settings_digest: str = ""
    stores: Sequence[str] = ()

    def has_inputs_of(self, counted: Counted) -> bool:
        return (self.data_digest, self.digest) == (counted.truth_digest, counted.prediction_digest)

    def has_other_settings(self, job: Job, model: str) -> bool:
        if self.settings_digest:
            return self.settings_digest != settings_digest(job, model)
        return bool(self.settings["prediction_map"] != _reading(job, model)["prediction_map"])

    def is_repeated_by(self, job: Job, model: str, counted: Counted, convention: str) -> bool:
        """Whether a run has the same inputs and settings, and did get the same score from them."""
        score = counted.scorer.scores()[convention].value
        is_same = abs(score - self.scores.get(convention, score)) <= TIE
        return is_same and self.has_inputs_of(counted) and not self.has_other_settings(job, model)


@dataclass(frozen=True)
class Recalled:
    """A baseline, scored again under today's settings."""

    scorer: Scorer
    unchanged: set[str]  # the samples whose truth is the same today
    predicted: set[str]  # the samples that had a prediction then


def baseline_of(history: History, model: str) -> Baseline | None:
    if (fields := history.baselines.get(model)) is None:
        return None
    if "scores" not in fields:  # an older baseline, whose scores are in the entry that made it
        entry = next(run for run in history.runs if run["baselines"].get(model) == fields)
        scores = entry["models"].get(model, {}).get("scores", {})
        fields = {**fields, "scores": {name: s for name, s in scores.items() if s is not None}}
    return Baseline(**fields)


def settings_digest(job: Job, model: str) -> str:
    """A digest of every setting that can move a model's scores. Paths are left out."""
    dataset = job.dataset
    settings = dataset.model_dump(
        mode="json", exclude_defaults=True, exclude={"models", "splits", "manifest", *DISPLAY_KEYS}
    )
    settings["model"] = job.source(model).model_dump(
        mode="json", exclude_defaults=True, include=set(Source.model_fields)
    )
    for source in ("truth", "instances", "model"):
        settings.get(source, {}).pop("path", None)
    if dataset.class_file:
        with contextlib.suppress(IsADirectoryError):
            settings["classes"] = digest_bytes(read_file(dataset.class_file) or b"")
    conventions = job.config.model_dump(mode="json", include={"conventions"}, exclude_defaults=True)
    return digest_json([settings, conventions])


def keep_baseline(job: Job, model: str, counted: Counted, time: str) -> dict[str, Any]:
    """Copy the model's stores to a folder named by their content, so that no baseline changes."""
    stores = dict(_stores(job.stores, job.folder(model), model))
    states = [(name, store.shards, store.facts) for name, store in stores.items()]
    split = job.dataset.models[model].split
    folds = (
        folds_csv([make_splits(job).folds[split]]).encode(errors="surrogateescape")
        if split
        else b""
    )
    key = digest_bytes(digest_json(states).encode(), folds)
    location = f"{job.stores}/{BASELINES_FOLDER}/{key}"
    for name, store in stores.items():
        _copy_store(store, f"{location}/{name}", job.runner)
    if split:
        write_file(f"{location}/{FOLDS_FILE}", folds)
    values = {name: float(score.value) for name, score in counted.scorer.scores().items()}
    baseline = Baseline(
        time,
        key,
        counted.truth_digest,
        counted.prediction_digest,
        _reading(job, model),
        {name: value for name, value in values.items() if math.isfinite(value)},
        settings_digest(job, model),
        [name for name in stores if Manifest.read(f"{location}/{name}")],
    )
    return asdict(baseline)


def _reading(job: Job, model: str) -> dict[str, Any]:
    source = job.source(model).model_dump(mode="json", include=set(Source.model_fields))
    return {**job.dataset.model_dump(mode="json", include=_READING), "models": {model: source}}


@contextlib.contextmanager
def recall_baseline(job: Job, model: str, baseline: Baseline) -> Iterator[Recalled | None]:
    """Score a baseline again. Gives None if today's settings need more than its counts.

    Raises an `InputError` if the baseline is damaged.
    """
    location = f"{job.stores}/{BASELINES_FOLDER}/{baseline.key}"
    # Counting would fill any gap from today's files, so it works on a copy of the baseline.
    with tempfile.TemporaryDirectory(prefix="ioulab-") as scratch, Runner() as runner:
        for name, store in _stores(location, _folder_in_baseline(model), model):
            _copy_store(store, f"{scratch}/{name}", runner)
        if folds := read_file(f"{location}/{FOLDS_FILE}"):
            write_file(f"{scratch}/{FOLDS_FILE}", folds)
        recalled = _recalled(job, model, baseline, Path(scratch), runner)
        if not (recalled or _is_intact(location, baseline)):
            raise input_error(
                model,
                f"its baseline of {baseline.time} is damaged, or does not fit today's settings",
                "restore it or the settings, or make this run the baseline with --accept MODEL.",
            )
        yield recalled


def _is_intact(location: str, baseline: Baseline) -> bool:
    stores = [Manifest.read(f"{location}/{name}") for name in baseline.stores]
    return bool(stores) and all(
        store and all(shard_is_intact(store.location, shard.name) for shard in store.shards)
        for store in stores
    )


def _recalled(
    job: Job, model: str, baseline: Baseline, scratch: Path, runner: Runner
) -> Recalled | None:
    with contextlib.suppress(InputError):
        past = _with_todays_groups(_past_job(job, model, baseline, scratch, runner), job)
        counted = task_of(past).count(model)
        if baseline.has_inputs_of(counted):
            today, then = _truth_digests(job), _truth_digests(past)
            return Recalled(
                counted.scorer,
                {sample for sample in then if then[sample] == today.get(sample)},
                then.keys() - task_of(past).unpredicted(model),
            )
    return None


def _past_job(job: Job, model: str, baseline: Baseline, scratch: Path, runner: Runner) -> Job:
    """Today's way of scoring, with that day's way of reading the files."""
    settings = {
        **job.dataset.model_dump(mode="json", exclude_unset=True, exclude={"splits"}),
        **baseline.settings,
        "allow_strays": True,  # in samples that have since been corrected or removed
    }
    if (scratch / FOLDS_FILE).exists():
        settings["splits"] = {"past": {"file": scratch / FOLDS_FILE}}
        settings["models"] = {model: {**settings["models"][model], "split": "past"}}
    config = job.config.model_copy(update={"datasets": {job.name: Dataset(**settings)}})
    return Job(config, job.name, scratch, str(scratch), runner, is_ingested=True, is_scratch=True)


def _with_todays_groups(past: Job, job: Job) -> Job:
    """Give the past job a manifest with today's groups, and one more group for removed samples.

    Today's manifest cannot be used as it is, since it need not list the removed samples.
    """
    if not job.dataset.manifest:
        return past
    today = list(_truth_digests(job))
    groups = dict(zip(today, sample_info(job, today).groups, strict=True))
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups.values()), 1)}
    ids = task_of(past).truth_classes().sample_ids
    manifest = past.out / "groups.csv"
    with manifest.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        rows = ((id_, numbers[groups[id_]] if id_ in groups else 0) for id_ in ids)
        csv.writer(stream).writerows([("id", "group"), *rows])
    dataset = past.dataset.model_copy(update={"manifest": str(manifest), "group": None})
    return replace(past, config=past.config.model_copy(update={"datasets": {job.name: dataset}}))


@remembered
def _truth_digests(job: Job) -> Mapping[str, str]:
    return task_of(job).truth_digests()


def _folder_in_baseline(model: str) -> str:
    """Unlike `Job.folder`, this needs no check for clashing names: a baseline has one model."""
    return f"models/{folder_name(model)}"


def _stores(root: str, model_folder: str, model: str) -> Iterator[tuple[str, Manifest]]:
    """The stores that scoring a model needs, each with its path in a baseline."""
    folders = {side.value: side.value for side in Reference}
    for folder, target in (folders | {model_folder: _folder_in_baseline(model)}).items():
        for name in list_names(f"{root}/{folder}"):
            table, _, extension = name.rpartition(".")
            is_needed = extension == "zarr" and table not in (LISTING_STORE, FIGURES_STORE)
            if is_needed and (store := Manifest.read(f"{root}/{folder}/{name}")):
                yield f"{target}/{name}", store


def _copy_store(store: Manifest, target: str, runner: Runner) -> None:
    """Copy the shards, and then the manifest. A damaged store is left out."""
    with contextlib.suppress(DamagedStoreError):
        if store.is_format_1:
            format_1.copy_group(store.location, target)
            return
        copy = functools.partial(copy_shard, store.location, target)
        runner.map("copy", [functools.partial(copy, shard.name) for shard in store.shards])
        # An incomplete store (one with unreadable files) would be ingested again, from today's.
        facts = {**store.facts, "complete": True}
        Manifest(target, store.kind, store.shards, facts).publish_alone()
