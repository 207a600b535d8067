"""Keeps the counts of a model's last good run, and scores them again under today's settings.

A baseline is a copy of the indexes and tables of the truth and the model, without their pixels,
and for a cross-validated model of its folds.
"""

import contextlib
import csv
import functools
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ioulab.config.project import Dataset
from ioulab.config.source import Source
from ioulab.conventions.scorer import Scorer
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
from ioulab.store.manifests import Manifest, copy_shard
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.counted import Counted
from ioulab.tasks.shards import FIGURES_STORE

BASELINES_FOLDER = "baselines"

# What the history records of a baseline.
Baseline = Mapping[str, Any]


@dataclass(frozen=True)
class Recalled:
    scorer: Scorer
    unchanged: set[str]  # the samples whose truth is the same today


def keep_baseline(job: Job, model: str, counted: Counted, time: str) -> Baseline:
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
    reading = {"truth", "instances", "prediction_map"}
    source = job.source(model).model_dump(mode="json", include=set(Source.model_fields))
    return {
        "time": time,
        "key": key,
        "data_digest": counted.truth_digest,
        "digest": counted.prediction_digest,
        "settings": {
            **job.dataset.model_dump(mode="json", include=reading),
            "models": {model: source},
        },
    }


@contextlib.contextmanager
def recall_baseline(job: Job, model: str, baseline: Baseline) -> Iterator[Recalled]:
    """Raises InputError if the copy is damaged, or lacks a table that today's settings need."""
    location = f"{job.stores}/{BASELINES_FOLDER}/{baseline['key']}"
    # Counting mends what it finds lacking from today's files, so it only ever gets a copy.
    with tempfile.TemporaryDirectory(prefix="ioulab-") as scratch, Runner() as runner:
        for name, store in _stores(location, _folder_in_baseline(model), model):
            _copy_store(store, f"{scratch}/{name}", runner)
        if folds := read_file(f"{location}/{FOLDS_FILE}"):
            write_file(f"{scratch}/{FOLDS_FILE}", folds)
        yield _recalled(job, model, baseline, Path(scratch), runner)


def _recalled(job: Job, model: str, baseline: Baseline, scratch: Path, runner: Runner) -> Recalled:
    with contextlib.suppress(InputError):
        past = _with_todays_groups(_past_job(job, model, baseline, scratch, runner), job)
        counted = task_of(past).count(model)
        digests = (counted.truth_digest, counted.prediction_digest)
        if digests == (baseline["data_digest"], baseline["digest"]):
            today, then = _truth_digests(job), _truth_digests(past)
            return Recalled(counted.scorer, {s for s in then if then[s] == today.get(s)})
    raise input_error(
        model,
        f"its baseline of {baseline['time']} is damaged, or does not fit today's settings",
        "restore the settings, or make this run the baseline with --accept MODEL.",
    )


def _past_job(job: Job, model: str, baseline: Baseline, scratch: Path, runner: Runner) -> Job:
    """Today's way of scoring, with that day's way of reading the files."""
    settings = {
        **job.dataset.model_dump(mode="json", exclude_unset=True, exclude={"splits"}),
        **baseline["settings"],
        "allow_strays": True,  # in samples that have since been corrected or removed
    }
    if (scratch / FOLDS_FILE).exists():
        settings["splits"] = {"past": {"file": scratch / FOLDS_FILE}}
        settings["models"] = {model: {**settings["models"][model], "split": "past"}}
    config = job.config.model_copy(update={"datasets": {job.name: Dataset(**settings)}})
    return Job(config, job.name, scratch, str(scratch), runner, is_ingested=True, is_scratch=True)


def _with_todays_groups(past: Job, job: Job) -> Job:
    """Today's manifest need not list the samples that have since been removed."""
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
    """A baseline has one model, whose name therefore clashes with no other."""
    return f"models/{folder_name(model)}"


def _stores(root: str, model_folder: str, model: str) -> Iterator[tuple[str, Manifest]]:
    """The stores that scoring a model needs, each with its path in a baseline."""
    folders = {side.value: side.value for side in Reference}
    for folder, target in (folders | {model_folder: _folder_in_baseline(model)}).items():
        for name in list_names(f"{root}/{folder}"):
            is_needed = name.endswith(".zarr") and name[:-5] not in (LISTING_STORE, FIGURES_STORE)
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
        # If it left out unreadable files that have no truth, there is no point in trying again.
        Manifest(
            target, store.kind, store.shards, {**store.facts, "complete": True}
        ).publish_alone()
