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
    classes_csv,
    divisions_csv,
    read_pins,
    read_repeats,
    write_changed,
    write_lists,
)
from ioulab.pipeline.split_inputs import census_for_split
from ioulab.splits.census import Census
from ioulab.splits.division import Division
from ioulab.splits.folding import make_folds
from ioulab.splits.quality import assess_repeats
from ioulab.store.folder import read_file, write_file
from ioulab.tasks.registry import task_for
from ioulab.version import __version__

FOLDS_FILE = "folds.csv"
_FORMAT = 1


@dataclass(frozen=True)
class Splits:
    """A dataset's splits by name. The repeats of one are named NAME.0, NAME.1 and so on."""

    divisions: dict[str, Division] = field(default_factory=dict)
    quality: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def folds(self) -> dict[str, dict[str, str]]:
        """The fold in which each sample is scored."""
        return {name: division.kept for name, division in self.divisions.items()}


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
        for repeat, division, quality in zip(names, repeats, qualities, strict=True):
            if repeat != name and repeat in job.dataset.splits:
                cause = f"is named like a repeat of {name}"
                raise input_error(f"split {repeat}", cause, "rename it.")
            splits.divisions[repeat] = division
            splits.quality[repeat] = quality | {"repeat_of": name if repeat != name else None}
            splits.warnings.extend(f"Split {repeat}: {warning}" for warning in quality["warnings"])
    refuse(dict.fromkeys(problems))
    return splits


@remembered
def make_split(job: Job, name: str) -> tuple[list[Division], list[dict[str, Any]]]:
    """One split's folds and their quality, for each of its repeats."""
    census, dataset, settings = take_census(job), job.dataset, job.dataset.splits[name]
    try:
        census = census_for_split(census, settings, dataset.manifest, dataset.encoding)
        return _update(job, name, settings, census)
    except InputError as error:
        named = (Problem(f"split {name}: {p.subject}", p.cause, p.remedy) for p in error.problems)
        raise InputError(*named) from None


def _update(
    job: Job, name: str, settings: Split, census: Census
) -> tuple[list[Division], list[dict[str, Any]]]:
    location = f"{job.stores}/{job.split_folder(name)}/state.json"
    encoding = job.dataset.encoding
    given, warnings = (
        read_repeats(settings.file, census.ids, encoding) if settings.file else ([], [])
    )
    pins = read_pins(settings.pins, census.ids, encoding)
    from_file = [(division.folds, division.withheld) for division in given]
    key = digest_json(
        [_digest(census), settings.model_dump(), from_file, warnings, pins, __version__]
    )
    recipe = _recipe(settings, job.dataset.group, census)
    with exclusive(job.out, job.split_folder(name)):
        state = _read_state(location)
        if state.get("key") != key:
            extends = settings.extend and not given and state.get("recipe") == recipe
            earlier = _divisions(state) if extends else []
            if state.get("validation") != settings.validation:
                earlier = [Division(division.folds) for division in earlier]
            repeats = given or make_folds(census, settings, pins, earlier)
            remembered_repeats = _with_absent_samples(repeats, earlier)
            state = {
                "format": _FORMAT,
                "key": key,
                "recipe": recipe,
                "validation": settings.validation,
                "placed": [division.folds for division in remembered_repeats],
                "withheld": [division.withheld for division in remembered_repeats],
                "quality": assess_repeats(census, repeats, settings, warnings),
            }
            write_file(location, json.dumps(state))
        repeats = [division.among(census.ids) for division in _divisions(state)]
        repeats = repeats[: len(state["quality"])]
        _publish(split_folder(job, name), repeats, state["quality"])
    return repeats, state["quality"]


def _recipe(settings: Split, group: str | None, census: Census) -> str:
    """A change to any of these asks for another split, not for an extension of the last."""
    chosen = settings.model_dump(include={"method", "seed", "objective", "file"})
    # These are left out unless they are used, so that stored splits keep their recipes.
    if settings.balance:
        chosen["balance"] = sorted(settings.balance)
    if settings.blocks and census.places:
        size = census.places.measure("blocks", settings.blocks)
        chosen["blocks"] = [size, settings.coordinates, settings.crs]
    return digest_json([chosen, list(settings.parts.items()), group, census.groups is None])


def _digest(census: Census) -> str:
    columns = [(column.name, column.categories) for column in census.columns]
    described = [census.ids, census.class_names, census.groups, census.digests, census.footprints]
    arrays = [census.counts, *(column.values for column in census.columns)]
    arrays += [census.places.corners] if census.places else []
    return digest_json([*described, columns, digest_bytes(*(array.ravel() for array in arrays))])


def _divisions(state: dict[str, Any]) -> list[Division]:
    withheld = state.get("withheld") or [{}] * len(state["placed"])
    return list(map(Division, state["placed"], withheld))


def _with_absent_samples(
    repeats: Sequence[Division], earlier: Sequence[Division]
) -> list[Division]:
    """Remember what is gone, so that a sample that is absent for a night returns to its place."""
    merged = []
    for now, before in zip(repeats, earlier, strict=False):
        absent = before.among(sample for sample in before.folds if sample not in now.folds)
        withheld = {
            fold: {**absent.withheld.get(fold, {}), **roles} for fold, roles in now.withheld.items()
        }
        merged.append(Division({**before.folds, **now.folds}, withheld))
    return [*merged, *repeats[len(merged) :], *earlier[len(merged) :]]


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


def _publish(
    folder: Path, repeats: Sequence[Division], qualities: Sequence[dict[str, Any]]
) -> None:
    current = write_lists(folder / "lists", repeats)
    for stale in set((folder / "lists").rglob("*.txt")) - current:
        stale.unlink()
    for emptied in sorted((folder / "lists").rglob("*/"), reverse=True):
        if emptied.is_dir() and not any(emptied.iterdir()):
            emptied.rmdir()
    write_changed(folder / "quality.json", json.dumps({"format": _FORMAT, "repeats": qualities}))
    write_changed(folder / "classes.csv", classes_csv(qualities))
    write_changed(folder / FOLDS_FILE, divisions_csv(repeats))
