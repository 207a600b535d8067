"""Split: the truth's class counts to folds, their lists and their quality."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ioulab.config.split import Split, repeat_names
from ioulab.digests import digest_bytes, digest_json
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import Job, remembered
from ioulab.job.locks import exclusive
from ioulab.pipeline.split_files import (
    Repeats,
    folds_csv,
    read_pins,
    read_repeats,
    write_changed,
    write_lists,
)
from ioulab.splits.census import Census, make_folds
from ioulab.splits.quality import assess_repeats
from ioulab.store.folder import read_file, write_file
from ioulab.tasks.registry import task_for
from ioulab.version import __version__

FOLDS_FILE = "folds.csv"
_FORMAT = 1


@dataclass(frozen=True)
class Splits:
    """A dataset's splits by name. The repeats of one are named NAME.0, NAME.1 and so on."""

    folds: dict[str, dict[str, str]] = field(default_factory=dict)
    quality: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def split_folder(job: Job, name: str) -> Path:
    return job.out / job.split_folder(name)


@remembered
def take_census(job: Job) -> Census:
    return task_for(job).census()


@remembered
def make_splits(job: Job) -> Splits:
    """Bring every split up to date. What is stored is reused while its inputs are unchanged."""
    splits = Splits()
    problems: list[Problem] = []
    for name in job.dataset.splits:
        try:
            repeats, qualities = make_split(job, name)
        except InputError as error:
            problems += error.problems
            continue
        names = repeat_names(name, len(repeats))
        for own, folds, quality in zip(names, repeats, qualities, strict=True):
            if own != name and own in job.dataset.splits:
                raise input_error(f"split {own}", f"is named like a repeat of {name}", "rename it.")
            splits.folds[own] = folds
            splits.quality[own] = quality | {"repeat_of": name if own != name else None}
            splits.warnings.extend(f"Split {own}: {warning}" for warning in quality["warnings"])
    refuse(dict.fromkeys(problems))
    return splits


@remembered
def make_split(job: Job, name: str) -> tuple[list[dict[str, str]], list[dict[str, Any]]]:
    """One split's folds and their quality, for each of its repeats."""
    census = take_census(job)
    try:
        return _update(job, name, job.dataset.splits[name], census)
    except InputError as error:
        named = (Problem(f"split {name}: {p.subject}", p.cause, p.remedy) for p in error.problems)
        raise InputError(*named) from None


def _update(
    job: Job, name: str, settings: Split, census: Census
) -> tuple[list[dict[str, str]], list[dict[str, Any]]]:
    location = f"{job.stores}/{job.split_folder(name)}/state.json"
    encoding = job.dataset.encoding
    given, warnings = (
        read_repeats(settings.file, census.ids, encoding) if settings.file else ([], [])
    )
    pins = read_pins(settings.pins, census.ids, encoding)
    key = digest_json([_digest(census), settings.model_dump(), given, warnings, pins, __version__])
    # A change to any of these asks for another split, not for an extension of the last.
    recipe = digest_json(
        [
            settings.model_dump(include={"method", "seed", "objective", "file"}),
            list(settings.parts.items()),
            job.dataset.group,
            census.groups is None,
        ]
    )
    with exclusive(job.out, job.split_folder(name)):
        state = _read_state(location)
        if state.get("key") != key:
            extends = settings.extend and not given and state.get("recipe") == recipe
            earlier = state["placed"] if extends else []
            repeats = given or make_folds(census, settings, pins, earlier)
            state = {
                "format": _FORMAT,
                "key": key,
                "recipe": recipe,
                "placed": _remembering(earlier, repeats),
                "quality": assess_repeats(census, repeats, settings, warnings),
            }
            write_file(location, json.dumps(state))
        repeats = [
            {sample: placed[sample] for sample in census.ids if sample in placed}
            for placed in state["placed"][: len(state["quality"])]
        ]
        _publish(split_folder(job, name), repeats, state["quality"])
    return repeats, state["quality"]


def _digest(census: Census) -> str:
    described = [census.ids, census.class_names, census.groups, census.digests, census.footprints]
    return digest_json([*described, digest_bytes(census.counts.ravel())])


def _remembering(earlier: Repeats, repeats: Repeats) -> list[dict[str, str]]:
    """Absent samples keep their folds, so that one which is gone for a night returns to its own."""
    placed = [dict(folds) for folds in (*earlier, *repeats[len(earlier) :])]
    for before, now in zip(placed, repeats, strict=False):
        before.update(now)
    return placed


def _read_state(location: str) -> dict[str, Any]:
    """Unlike a store, this cannot be rebuilt: a new split would move the old samples."""
    if (content := read_file(location)) is None:
        return {}
    try:
        state = json.loads(content)
        if state["format"] == _FORMAT and {"placed", "quality"} <= state.keys():
            return dict(state)
    except (ValueError, KeyError, TypeError):
        pass
    raise input_error(
        location,
        "is damaged, or was written by another version of ioulab",
        f"delete it to make a new split; to keep the old one, give a copy of {FOLDS_FILE} as pins.",
    )


def _publish(folder: Path, repeats: Repeats, qualities: Sequence[dict[str, Any]]) -> None:
    current = write_lists(folder / "lists", repeats)
    for stale in set((folder / "lists").rglob("*.txt")) - current:
        stale.unlink()
    for emptied in sorted((folder / "lists").rglob("*/"), reverse=True):
        if emptied.is_dir() and not any(emptied.iterdir()):
            emptied.rmdir()
    write_changed(folder / "quality.json", json.dumps({"format": _FORMAT, "repeats": qualities}))
    write_changed(folder / FOLDS_FILE, folds_csv(repeats))
