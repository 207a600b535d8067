"""A config file, with its globs of models expanded."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ioulab.config.base import is_url
from ioulab.config.project import Config, Dataset, Model
from ioulab.errors import input_error
from ioulab.object_store import reaching
from ioulab.ordering import natural_key
from ioulab.pipeline.checkpoints import training_step
from ioulab.readers.config_file import read_config

# For each series that a glob finds, the training step of each of its models.
Checkpoints = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Project:
    """A config with its globs expanded, and the checkpoints that they found in each dataset."""

    config: Config
    checkpoints: Mapping[str, Checkpoints]

    @classmethod
    def of(cls, as_written: Config, expanded: Config | None = None) -> Self:
        config = expanded or with_globs_expanded(as_written)
        datasets = as_written.datasets.items()
        return cls(config, {name: _checkpoints(d, config.datasets[name]) for name, d in datasets})


def load_project(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    return with_globs_expanded(read_config(path, overrides))


def with_globs_expanded(config: Config) -> Config:
    for name, dataset in config.datasets.items():
        config = with_models(config, name, (expand(dataset, entry) for entry in dataset.models))
    return config


def expand(dataset: Dataset, entry: str) -> dict[str, Model]:
    """The models that an entry under `models` stands for now, by its glob and its split."""
    model = dataset.models[entry]
    paths = _matches(entry, model.path)
    models = {name: model.model_copy(update={"path": path}) for name, path in paths.items()}
    if not model.split:
        return models
    from ioulab.pipeline.cross_validation import with_a_model_per_repeat

    return with_a_model_per_repeat(dataset.model_copy(update={"models": models})).models


def with_models(config: Config, dataset: str, expanded: Iterable[Mapping[str, Model]]) -> Config:
    models: dict[str, Model] = {}
    for name, model in (item for matches in expanded for item in matches.items()):
        if name in models:
            raise input_error(model.path, f"would be a second model '{name}'", "rename one.")
        models[name] = model
    changed = config.datasets[dataset].model_copy(update={"models": models})
    return config.model_copy(update={"datasets": {**config.datasets, dataset: changed}})


def _matches(name: str, pattern: str) -> dict[str, str]:
    if "*" not in pattern or Path(pattern).exists():
        return {name: pattern}
    pieces = pattern.split("*")
    if is_url(pattern):
        with reaching(pattern) as (filesystem, path):
            paths = [pieces[0] + key[path.index("*") :] for key in filesystem.glob(path)]
    else:
        paths = glob.glob("*".join(map(glob.escape, pieces)))  # noqa: PTH207
    ordered = sorted(paths, key=natural_key)
    return {_name(name, stars): path for path in ordered if (stars := _stars(pattern, path))}


def _stars(pattern: str, path: str) -> Sequence[str]:
    """What each star of a pattern matches in a path; empty if the path does not fit."""
    match = re.fullmatch("([^/]*)".join(map(re.escape, pattern.split("*"))), path)
    return match.groups() if match else ()


def _name(entry: str, stars: Sequence[str]) -> str:
    return name_pattern(entry).replace("*", "/".join(stars), 1)


def name_pattern(entry: str) -> str:
    """A glob's models are named for what its stars match: in place of a star, or after the name."""
    return entry if "*" in entry else f"{entry}/*"


def _checkpoints(as_written: Dataset, expanded: Dataset) -> Checkpoints:
    series: dict[str, dict[str, float]] = {}
    for entry, pattern in as_written.models.items():
        for name, model in expanded.models.items() if "*" in pattern.path else ():
            stars = _stars(pattern.path, model.path)
            if stars and name == _name(entry, stars) and (found := training_step(stars)):
                step, series_stars = found
                series.setdefault(_name(entry, series_stars), {})[name] = step
    return series
