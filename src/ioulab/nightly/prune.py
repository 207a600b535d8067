"""`ioulab prune`: remove what no manifest, config, result or gate refers to any longer.

It removes files one by one, and only those whose path fits a pattern that ioulab writes.
"""

import contextlib
import functools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioulab.config.base import is_url
from ioulab.execution.runner import Runner
from ioulab.job.folders import folder_name, marked_name
from ioulab.job.job import Job, Reference
from ioulab.job.locks import exclusive
from ioulab.nightly.baselines import BASELINES_FOLDER
from ioulab.pipeline.project import load_project
from ioulab.pipeline.split import FOLDS_FILE
from ioulab.readers.saved_results import RESULTS_FILE
from ioulab.store.folder import TEMPORARY_SUFFIX, files_below, read_file, remove_file
from ioulab.store.history import HISTORY_FOLDER, read_history
from ioulab.store.manifests import Manifest

_DIGEST = "[0-9a-f]{32}"
_TEMPORARY = re.compile(rf"(.*/)?\.{_DIGEST}{re.escape(TEMPORARY_SUFFIX)}")
_IN_GROUP = re.compile(
    r"(?P<store>(?P<side>truth|instances|models/[^/]+)/[^/]+\.zarr)/"
    rf"(?:(?P<kind>part|shard)s/(?P<name>{_DIGEST})/)?"
    r"(?:zarr\.json|[^/]+/(?:zarr\.json|c(?:[/.]\d+)+))"
)
_IN_BASELINE = re.compile(
    rf"{BASELINES_FOLDER}/(?P<key>{_DIGEST})/(?:{re.escape(FOLDS_FILE)}|{_IN_GROUP.pattern})"
)


@dataclass(frozen=True)
class Garbage:
    """A part, shard, store, baseline or temporary file, with the size of each of its files."""

    kind: str
    location: str
    files: Mapping[str, int]


def prune_project(config_file: Path, *, dry_run: bool) -> list[Garbage]:
    output = Path(load_project(config_file).output)
    if not output.is_dir():
        return []
    garbage = []
    with exclusive(output):
        config = load_project(config_file)  # the run that we waited for may have found new models
        for name in config.datasets:
            job = Job.in_project(config, name, Runner())
            with exclusive(job.out):
                found = _find_garbage(job)
                if not dry_run:
                    _remove(job, found)
            garbage += found
    return garbage


def _find_garbage(job: Job) -> list[Garbage]:
    references = _References(job)
    found: dict[tuple[str, str], dict[str, int]] = {}
    for root in dict.fromkeys([job.stores, str(job.out)]):
        for name, (size, _) in files_below(root):
            owner = None
            if _TEMPORARY.fullmatch(name) and not name.startswith(f"{HISTORY_FOLDER}/"):
                owner = ("temporary file", name)
            elif root == job.stores:
                owner = references.unused_owner(name)
            if owner:
                kind, path = owner
                found.setdefault((kind, f"{root}/{path}"), {})[f"{root}/{name}"] = size
    return [Garbage(kind, location, files) for (kind, location), files in sorted(found.items())]


class _References:
    """What a dataset still uses. Whatever cannot be read is taken to be in use."""

    def __init__(self, job: Job) -> None:
        self._stores = job.stores
        # `explain` reads the stores of every model in the results.
        shown = _json(str(job.out / RESULTS_FILE)).get("models", ())
        self._sides = {job.folder(side) for side in (*Reference, *job.dataset.models)}
        self._sides |= {f"models/{name(m)}" for m in shown for name in (folder_name, marked_name)}
        history = read_history(job.out, job.stores)
        self._keeps_all_baselines = bool(history.damaged or history.lost_end) or not history.runs
        self._baselines = {baseline["key"] for baseline in history.baselines.values()}
        self._in_use = functools.cache(self._names_in_use)
        self._is_ours = functools.cache(self._has_our_manifest)

    def unused_owner(self, name: str) -> tuple[str, str] | None:
        """The kind and place of what a file belongs to, if that is no longer used."""
        if file := _IN_BASELINE.fullmatch(name):
            is_used = self._keeps_all_baselines or file["key"] in self._baselines
            return None if is_used else ("baseline", f"{BASELINES_FOLDER}/{file['key']}")
        if not (file := _IN_GROUP.fullmatch(name)):
            return None
        store = file["store"]
        if file["side"] not in self._sides:
            return ("store", store) if self._is_ours(store) else None
        if file["name"] and (used := self._in_use(store)) is not None and file["name"] not in used:
            return file["kind"], f"{store}/{file['kind']}s/{file['name']}"
        return None

    def _has_our_manifest(self, store: str) -> bool:
        return "ioulab_kind" in _json(f"{self._stores}/{store}/zarr.json").get("attributes", ())

    def _names_in_use(self, store: str) -> set[str] | None:
        """The names of a store's shards and parts. None if it is unreadable, or of format 1."""
        manifest = Manifest.read(f"{self._stores}/{store}")
        if manifest is None or manifest.is_format_1:
            return None
        return manifest.names_in_use


def _json(location: str) -> Mapping[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(document := json.loads(read_file(location) or b""), dict):
            return document
    return {}


def _remove(job: Job, garbage: list[Garbage]) -> None:
    for item in garbage:
        # The manifest goes last, so that an interrupted prune still recognises the store.
        for file in sorted(item.files, key=lambda file: file.count("/"), reverse=True):
            remove_file(file)
            if not is_url(file):
                _remove_empty_folders(Path(file).parent, Path(job.stores), job.out)


def _remove_empty_folders(folder: Path, *roots: Path) -> None:
    with contextlib.suppress(OSError):
        while folder not in roots:
            folder.rmdir()
            folder = folder.parent
