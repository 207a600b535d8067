"""The arguments of a one-shot evaluation, as a config and the arrays that go with it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ioulab.config.project import Config
from ioulab.config.source import Source
from ioulab.config.validation import KeyPath, validate
from ioulab.errors import input_error
from ioulab.job.job import INSTANCES, TRUTH, Side
from ioulab.readers.arrays_in_memory import TASKS_BY_KEY, first_sample, is_objects, samples_of
from ioulab.readers.files import split_extension

# Stands for a side whose samples are still to come.
IN_BATCHES = object()

_CONFIG_KEYS = ("output", "stores", "cluster", "conventions", "uncertainty", "public")


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_source(value: Any) -> bool:
    has_path = isinstance(value, Mapping) and is_path(value.get("path"))
    return is_path(value) or isinstance(value, Source) or has_path


def name_paths(paths: Sequence[tuple[str | None, Any]]) -> dict[str, Any]:
    """Models by name, from (name or None, source). The default name is the path's stem."""
    file_names = [_file_name(source) for _, source in paths]
    stems = [split_extension(name)[0] for name in file_names]
    models: dict[str, Any] = {}
    for (given, source), file_name, stem in zip(paths, file_names, stems, strict=True):
        # The stems of lr0.1 and lr0.2 do not tell them apart.
        name = given or (stem if stems.count(stem) == 1 else file_name)
        if name in models:
            cause = f"would be a second model named '{name}'"
            raise input_error(_as_settings(source)["path"], cause, "name each as NAME=PATH.")
        models[name] = source
    return models


def name_models(truth: Any, prediction: Any) -> dict[str, Any]:
    """Predictions by model. A list or mapping may hold models, or one model's samples."""
    if is_source(prediction):
        return name_paths([(None, prediction)])
    if isinstance(prediction, list | tuple) and prediction and all(map(is_source, prediction)):
        return name_paths([(None, source) for source in prediction])
    holds_objects = is_objects(first_sample(prediction))
    if isinstance(prediction, Mapping) and not holds_objects:
        truth_has_ids = is_source(truth) or (isinstance(truth, Mapping) and not is_objects(truth))
        if all(map(_holds_samples, prediction.values())) or not truth_has_ids:
            return {str(name): value for name, value in prediction.items()}
    return {"prediction": prediction}


def implied_task(sides: Iterable[Any]) -> str | None:
    """The task for what every dictionary of objects holds, judged by the first of each side."""
    entries = [entry for entry in map(first_sample, sides) if is_objects(entry)]
    shared = (task for key, task in TASKS_BY_KEY.items() if all(key in e for e in entries))
    return next(shared, "boxes") if entries else None


def _holds_samples(value: Any) -> bool:
    is_set = is_source(value) or isinstance(value, Mapping | Iterator)
    return is_set or is_objects(first_sample(value))


def build_config(
    truth: Any, models: Mapping[str, Any], settings: Mapping[str, Any], batched: bool | None = None
) -> tuple[Config, dict[Side, Mapping[str, Any]]]:
    """`settings` are the keys of a dataset and of the config, side by side; None means unset.

    `truth_options` and `prediction_options` among them say how to read each side.
    """
    dataset = {key: value for key, value in settings.items() if value is not None}
    project = {key: dataset.pop(key) for key in _CONFIG_KEYS if key in dataset}
    truth_options, options = (dataset.pop(f"{s}_options", {}) for s in ("truth", "prediction"))
    arrays: dict[Side, Mapping[str, Any]] = {}

    def source(side: Side, value: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
        if is_source(value):
            return {**reading, **_as_settings(value)}
        name = side if isinstance(side, str) else side.value
        if value is not IN_BATCHES:
            arrays[side] = samples_of(value, name, batched)
        return {**reading, "path": f"array://{name.replace('@', '').replace('?', '')}"}

    dataset["truth"] = source(TRUTH, truth, truth_options)
    dataset["models"] = {name: source(name, value, options) for name, value in models.items()}
    if "instances" in dataset:
        dataset["instances"] = source(INSTANCES, dataset["instances"], {})
    name = split_extension(_file_name(dataset["truth"]))[0] or "dataset"
    return validate(Config, {**project, "datasets": {name: dataset}}, _setting_name), arrays


def _as_settings(source: Any) -> dict[str, Any]:
    if isinstance(source, Source):
        return source.model_dump(exclude_unset=True)
    return {"path": source} if is_path(source) else dict(source)


def _file_name(source: Any) -> str:
    return Path(os.path.abspath(_as_settings(source)["path"])).name  # noqa: PTH100


def _setting_name(keys: KeyPath) -> str:
    within_dataset = keys[2:] if keys[:1] == ("datasets",) else keys
    return ".".join(map(str, within_dataset)) or "settings"
