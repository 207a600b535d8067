"""Models that predict each fold of a split after training on the others."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ioulab.config.project import Dataset, Model
from ioulab.config.source import Source
from ioulab.config.split import is_holdout, repeat_names
from ioulab.digests import digest_bytes, digest_json
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.folders import folder_name
from ioulab.job.job import Job
from ioulab.job.locks import exclusive
from ioulab.phrases import some_names
from ioulab.pipeline.shell import make_folder_for, run_command
from ioulab.pipeline.split import make_splits, split_folder, take_census
from ioulab.pipeline.split_files import list_folder
from ioulab.readers.files import list_files
from ioulab.readers.folds import read_folds
from ioulab.readers.pairing import pair_samples
from ioulab.readers.samples import listed_id
from ioulab.splits.division import TEST, Division, fold_names
from ioulab.store.folder import read_file, write_file

Found = TypeVar("Found")


def with_a_model_per_repeat(dataset: Dataset) -> Dataset:
    """Each repeat predicts every sample once, so is scored as a separate model."""
    models = {}
    for name, model in dataset.models.items():
        repeats = (
            list(_planned_folds(dataset, model.split)) if model.split in dataset.splits else []
        )
        if len(repeats) < 2:
            models[name] = model
            continue
        if "{repeat}" not in model.path:
            cause = f"predicts the repeated split {model.split}"
            raise input_error(f"model {name}", cause, "put {repeat} in its path.")
        for repeat, split in zip(repeat_names(name, len(repeats)), repeats, strict=True):
            if repeat in dataset.models:
                cause = f"is named like a repeat of {name}"
                raise input_error(f"model {repeat}", cause, "rename it.")
            models[repeat] = model.model_copy(update={"split": split})
    return dataset.model_copy(update={"models": models})


def folds_of(dataset: Dataset, model: str) -> list[str]:
    """The folds that a model is tested on, known before any split is made."""
    split, (base, _) = dataset.models[model].split, base_and_repeat(dataset, model)
    planned = _planned_folds(dataset, base)
    if split not in planned:
        remedy = f"name one of {some_names(list(planned))}."
        raise input_error(f"model {model}", f"names the split {split}", remedy)
    if is_holdout(planned[split]):
        raise input_error(
            f"model {model}",
            f"cannot be cross-validated on {split}, which has a fixed training part",
            "give it a split of folds; or drop its 'split', and set 'missing: skip'.",
        )
    return planned[split]


@dataclass(frozen=True)
class CrossValidation:
    """Tells a task where a cross-validated model's predictions are; see `job.OutOfFold`."""

    job: Job

    def sources(self, model: str) -> dict[str, Source]:
        dataset = self.job.dataset
        return {fold: fold_source(dataset, model, fold) for fold in folds_of(dataset, model)}

    def stamps(self, model: str) -> list[str]:
        return [digest_json(stamps_at(source.path)) for source in self.sources(model).values()]

    def choose(
        self, model: str, find: Callable[[Source], Mapping[str, Found]], may_lack: float
    ) -> dict[str, Found]:
        return _out_of_fold_files(self.job, model, find, may_lack)


def _out_of_fold_files(
    job: Job, model: str, find: Callable[[Source], Mapping[str, Found]], may_lack: float
) -> dict[str, Found]:
    ids, placed = take_census(job).ids, _division(job, model).folds
    files: dict[str, Found] = {}
    problems: list[Problem] = []
    for fold in fold_names(placed.values()):
        source = fold_source(job.dataset, model, fold)
        try:
            found = find(source)
        except InputError as error:
            problems += error.problems
            continue
        tested = [sample for sample in ids if placed.get(sample) == fold]
        matches, faults = _pair_fold(source.path, tested, ids, found, may_lack)
        files |= {sample: found[name] for sample, name in matches.items()}
        problems += faults
    refuse(problems)
    return files


def run_fold(job: Job, model: str, fold: str) -> bool:
    """Run a model's command for one fold, unless nothing that it depends on has changed."""
    settings, division = job.dataset.models[model], _division(job, model)
    base, repeat = base_and_repeat(job.dataset, model)
    folder = list_folder(split_folder(job, base) / "lists", fold, repeat)
    output = fold_source(job.dataset, model, fold).path
    lists = division.fold_lists(fold)
    tested = lists[TEST]
    census = take_census(job)
    truth = [list(division.folds), census.digests, digest_bytes(census.counts.ravel())]
    inputs = [settings.command, settings.workdir, output, tested, truth]
    # Where nothing is withheld, the training list follows from those.
    key = digest_json([*inputs, lists] if division.withheld.get(fold) else inputs)
    record = f"{job.folder(model)}/folds/{folder_name(fold)}"
    with exclusive(job.out, f"folds/{job.folder(model)}/{folder_name(fold)}"):
        before = stamps_at(output)
        if not tested or (before and read_file(f"{job.stores}/{record}") == key.encode()):
            return False
        write_file(f"{job.stores}/{record}", "unfinished")
        make_folder_for(output)
        values = {
            **{role: str(folder / f"{role}.txt") for role in lists},
            "output": output,
            "fold": fold,
            "repeat": str(repeat or 0),
        }
        subject = f"model {model}, fold {fold}"
        if status := run_command(
            str(settings.command),
            values,
            settings.workdir,
            subject=subject,
            timeout=settings.timeout,
        ):
            remedy = "see its messages, correct it and run again; finished folds are kept."
            raise input_error(subject, f"its command ended with status {status}", remedy)
        _check_written(subject, output, before, tested)
        write_file(f"{job.stores}/{record}", key)
    return True


def _planned_folds(dataset: Dataset, split: Any) -> dict[str, list[str]]:
    """The names of the folds of each repeat, by the repeat's name."""
    settings = dataset.splits[split]
    if settings.file:
        repeats = [
            fold_names(folds.values()) for folds in read_folds(settings.file, dataset.encoding)
        ]
    else:
        repeats = [list(settings.parts)] * settings.repeats
    return dict(zip(repeat_names(split, len(repeats)), repeats, strict=True))


def base_and_repeat(dataset: Dataset, model: str) -> tuple[str, int | None]:
    """The split that a model names, and the repeat of it: cv.1 gives ("cv", 1)."""
    split = str(dataset.models[model].split)
    base, _, repeat = split.rpartition(".")
    if split in dataset.splits:
        return split, None
    return base, int(repeat) if repeat.isdecimal() else None


def _division(job: Job, model: str) -> Division:
    folds_of(job.dataset, model)  # refuses a split that does not suit
    return make_splits(job).divisions[str(job.dataset.models[model].split)]


def fold_source(dataset: Dataset, model: str, fold: str) -> Model:
    """The model's settings, with the path of its predictions for one fold."""
    settings, (_, repeat) = dataset.models[model], base_and_repeat(dataset, model)
    path = settings.path.replace("{repeat}", str(repeat or 0)).replace("{fold}", fold)
    return settings.model_copy(update={"path": path})


def _pair_fold(
    path: str, tested: list[str], ids: Sequence[str], found: Collection[str], may_lack: float
) -> tuple[dict[str, str], list[Problem]]:
    """The name in `found` of each sample that a fold tests. `found` may hold other samples too."""
    overall = pair_samples(ids, found)
    # A folder of just this fold may have names that are unique only within the fold.
    is_just_this_fold = overall.problems and len(found) <= len(tested)
    pairing = pair_samples(tested, found) if is_just_this_fold else overall
    matches = {sample: pairing.matches[sample] for sample in tested if sample in pairing.matches}
    problems = [Problem(f"{path}: {p.subject}", p.cause, p.remedy) for p in pairing.problems]
    lacking = [sample for sample in tested if sample not in matches]
    foreign = sorted(overall.matches.keys() - set(tested))
    # Such a model was trained on other folds, so has seen some of what it would be scored on.
    if foreign and len(lacking) > may_lack * len(tested):
        cause = (
            f"lacks {some_names(lacking)} of its fold, but holds {some_names(foreign)} of others"
        )
        remedy = "predict with this split's lists, or give the model's split as a 'file'."
        problems.append(Problem(path, cause, remedy))
    return matches, problems


def stamps_at(location: str) -> dict[str, str]:
    """The stamp of each file in a folder, or of one file; none if the place cannot be listed."""
    with contextlib.suppress(InputError):
        return {file.name: file.stamp for file in list_files(location, [""])}
    return {}


def _check_written(subject: str, output: str, before: dict[str, str], tested: list[str]) -> None:
    """A file left by an earlier run may come from a model that trained on that very sample."""
    after = stamps_at(output)
    old = {listed_id(name): name for name, stamp in after.items() if before.get(name) == stamp}
    if len(old) == len(after):
        cause = f"its command wrote nothing to {output}"
        raise input_error(subject, cause, "have it write its predictions to {output}.")
    if stale := [old[name] for name in pair_samples(tested, old).matches.values()]:
        cause = f"its command left {some_names(stale)} from an earlier run in {output}"
        raise input_error(subject, cause, "delete the old files, or have the command replace them.")
