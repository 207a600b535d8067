"""A config file, with its globs of models expanded."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ioulab.config.base import is_url
from ioulab.config.project import Config, Dataset, Model
from ioulab.errors import input_error
from ioulab.object_store import reaching
from ioulab.ordering import natural_key
from ioulab.readers.config_file import read_config


def load_project(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> Config:
    config = read_config(path, overrides)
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
    """Each is named for what the stars match: in place of a star in the name, or after it."""
    if "*" not in pattern or Path(pattern).exists():
        return {name: pattern}
    pieces = pattern.split("*")
    if is_url(pattern):
        with reaching(pattern) as (filesystem, path):
            paths = [pieces[0] + key[path.index("*") :] for key in filesystem.glob(path)]
    else:
        paths = glob.glob("*".join(map(glob.escape, pieces)))  # noqa: PTH207
    stars = re.compile("([^/]*)".join(map(re.escape, pieces)))
    template = name if "*" in name else f"{name}/*"
    return {
        template.replace("*", "/".join(match.groups()), 1): path
        for path in sorted(paths, key=natural_key)
        if (match := stars.fullmatch(path))
    }
