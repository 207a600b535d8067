"""A first config for a truth and its predictions, with a comment on every choice."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ioulab.config.base import is_url
from ioulab.config.project import Config, Dataset
from ioulab.config.source import Source
from ioulab.errors import InputError, input_error
from ioulab.job.job import TRUTH, Side
from ioulab.labels.space import ClassTable
from ioulab.labels.suggestions import Suggestions, suggest_classes
from ioulab.onboarding.check import scratch_job, with_files
from ioulab.readers.files import list_files
from ioulab.readers.foreign import FOREIGN_EXTENSIONS, are_polygons
from ioulab.readers.formats.registry import MASK_EXTENSIONS
from ioulab.readers.layouts.vector_files import vector_files
from ioulab.readers.masks import find_masks
from ioulab.readers.survey import spread, suggest_reading
from ioulab.report.tables import to_csv
from ioulab.store.folder import write_file
from ioulab.store.masks import values_in
from ioulab.tasks.label_maps.ingest import ingest
from ioulab.tasks.label_maps.task import LabelMapTask
from ioulab.tasks.registry import reads_label_maps

# Enough to meet a class that one image in five hundred holds.
_MASKS_TO_READ = 2000
_HEADING = """\
# Written by `ioulab init` from the files that it read. Correct what it guessed wrongly, then:
#   ioulab check THIS_FILE
#   ioulab run THIS_FILE
# Relative paths start from this file's folder. `ioulab schema` lists every key.
"""
# Keys that are shown in a comment unless they are set: an example, and what it does.
_FURTHER_KEYS: Suggestions = {
    "ignore": (255, "pixels with this truth do not count"),
    "exclude": (0, "leave a class out of the mean, but still count its errors"),
    "missing": ("skip", "or empty; by default a truth without a prediction is an error"),
    "resize": ("nearest", "by default unequal sizes are an error"),
    "group": ("^[^_]+", "finds the patient or video in an id; by default its folder"),
    "manifest": ("samples.csv", "id, group, and columns to break scores down by"),
    "boundary": (True, "add Boundary IoU"),
    "splits": ({"five-fold": {"folds": 5}}, "also score each of five balanced folds"),
}
_ONLY_FOR_LABEL_MAPS = ("ignore", "exclude", "resize", "boundary")


def write_config(config: Config, path: Path, *, replace: bool = False) -> list[Path]:
    """Complete a config of one dataset from its files. Returns the files written."""
    _refuse_existing([path], replace)
    ((name, dataset),) = config.datasets.items()
    readings, settings = _suggest(config, name)
    texts = {}
    table, reason = settings.get("classes", (None, ""))
    if isinstance(table, ClassTable):
        table_path = path.with_name(f"{path.stem}-classes.csv")
        texts[table_path], settings["classes"] = _table_csv(table), (table_path.name, reason)
    folder = os.path.abspath(path.parent)  # noqa: PTH100 (links stay as the user gave them)
    given = config.model_dump(mode="json", exclude_unset=True, exclude={"datasets"})
    lines = [
        _HEADING,
        _line(0, "output", _relative(given.pop("output", "results"), folder)),
        *(_line(0, key, value) for key, value in given.items()),
        "datasets:",
        f"  {_yaml(name)}:",
        *_dataset_lines(dataset, readings, settings, folder),
    ]
    texts[path] = "\n".join(lines) + "\n"
    _refuse_existing(list(texts), replace)
    for target, text in texts.items():
        write_file(target, text)
    return list(texts)


def _refuse_existing(paths: list[Path], replace: bool) -> None:
    for path in paths:
        if path.exists() and not replace:
            raise input_error(path, "already exists", "choose another --out, or add --force.")


def _suggest(config: Config, name: str) -> tuple[dict[Side, Suggestions], Suggestions]:
    """Suggestions for how to read each side, and for the dataset's settings."""
    dataset = config.datasets[name]
    if "task" not in dataset.model_fields_set and _compares_polygons(dataset):
        return {}, {"task": ("polygons", "the truth holds rotated boxes or other outlines")}
    if "task" not in dataset.model_fields_set and _holds_annotations(dataset.truth):
        return {}, {"task": ("boxes", "or instances or panoptic, to score the masks")}
    if not reads_label_maps(dataset):
        return {}, {}
    sources: dict[Side, Source] = {TRUTH: dataset.truth}
    sources.update(dataset.models)
    files = {
        side: find_masks(source, encoding=dataset.encoding) for side, source in sources.items()
    }
    readings = {s: suggest_reading(list(files[s].values()), sources[s]) for s in sources}
    read_as = {
        side: source.model_copy(update={key: value for key, (value, _) in readings[side].items()})
        for side, source in sources.items()
    }
    dataset = dataset.model_copy(update={"truth": read_as.pop(TRUTH), "models": read_as})
    if dataset.truth.overlaps or dataset.classes is not None or dataset.binary:
        return readings, {}
    with scratch_job(config.model_copy(update={"datasets": {name: dataset}}), name) as job:
        some = {side: dict(spread(list(files[side].items()), _MASKS_TO_READ)) for side in files}
        job = with_files(job, some)
        truth = ingest(job, TRUTH)
        if not truth.stored_ids:
            raise InputError(*(fault for faults in truth.unreadable.values() for fault in faults))
        predicted = [m for model in dataset.models for m in LabelMapTask(job).masks(model).values()]
        seen = truth.values, values_in(predicted).tolist()
    return readings, suggest_classes(dataset, *seen, next(iter(files[TRUTH])))


def _compares_polygons(dataset: Dataset) -> bool:
    """A truth of polygons may also be meant for predictions that are label maps."""
    return are_polygons(list_files(dataset.truth.path, FOREIGN_EXTENSIONS)) and not any(
        file.name.lower().endswith(MASK_EXTENSIONS)
        for model in dataset.models.values()
        for file in list_files(model.path, MASK_EXTENSIONS)
    )


def _holds_annotations(source: Source) -> bool:
    """Whether it has label files and no masks; photographs often lie beside such files."""
    labels = (".json", ".xml", ".txt")
    files = list_files(source.path, (*labels, *MASK_EXTENSIONS))
    if vector_files(files):  # against label maps, since polygons have been ruled out
        return False
    names = [file.name.lower() for file in files]
    count = sum(name.endswith(labels) for name in names)
    photographs = sum(name.endswith((".jpg", ".jpeg")) for name in names)
    return count > photographs / 2 and count + photographs == len(names)


def _dataset_lines(
    dataset: Dataset, readings: Mapping[Side, Suggestions], suggested: Suggestions, folder: str
) -> Iterator[str]:
    yield from _source_lines(2, "truth", dataset.truth, readings.get(TRUTH, {}), folder)
    if dataset.models:
        yield "    models:"
    for name, model in dataset.models.items():
        yield from _source_lines(3, name, model, readings.get(name, {}), folder)
    given = dataset.model_dump(mode="json", exclude_unset=True, exclude={"truth", "models"})
    settings = {key: (_relative(value, folder), "") for key, value in given.items()} | suggested
    yield from (_line(2, key, *entry) for key, entry in settings.items())
    is_semantic = settings.get("task", ("semantic",))[0] == "semantic"
    yield ""
    for key, entry in _FURTHER_KEYS.items():
        if key not in settings and (is_semantic or key not in _ONLY_FOR_LABEL_MAPS):
            yield f"    # {_line(0, key, *entry)}"


def _source_lines(
    depth: int, name: str, source: Source, suggested: Suggestions, folder: str
) -> Iterator[str]:
    given = source.model_dump(mode="json", exclude_unset=True)
    settings = {key: (_relative(value, folder), "") for key, value in given.items()} | suggested
    if len(settings) == 1:
        yield _line(depth, name, *settings["path"])
    else:
        yield f"{'  ' * depth}{_yaml(name)}:"
        yield from (_line(depth + 1, key, *entry) for key, entry in settings.items())


def _relative(value: Any, folder: str) -> Any:
    """A path below the config's folder is written from there, so that both can move together."""
    if isinstance(value, str) and not is_url(value) and Path(value).is_relative_to(folder):
        relative = Path(value).relative_to(folder).as_posix()
        return f"./{relative}" if relative.startswith("~") else relative
    return value


def _line(depth: int, key: str, value: Any, comment: str = "") -> str:
    return f"{'  ' * depth}{_yaml(key)}: {_yaml(value)}" + (f"  # {comment}" if comment else "")


def _yaml(value: Any) -> str:
    """A value on one line, quoted where YAML would read it as something else."""
    style = None if not isinstance(value, str) or value.isprintable() else '"'
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 2**31}
    text = yaml.safe_dump([value], default_flow_style=True, default_style=style, **options)
    return str(text.strip()[1:-1])


def _table_csv(table: ClassTable) -> str:
    if table.colours is None:
        return to_csv([("name", "id"), *zip(table.names, table.ids or (), strict=True)])
    rows = ((name, *colour) for name, colour in zip(table.names, table.colours, strict=True))
    return to_csv([("name", "r", "g", "b"), *rows])
