"""From the keyword arguments of an `Accumulator` or a metric to its counter."""

from collections.abc import Mapping
from typing import Any

from ioulab.accumulator.counter import MODEL, Counter
from ioulab.accumulator.label_maps import LabelMapCounter
from ioulab.accumulator.objects import ObjectCounter
from ioulab.api.arguments import IN_BATCHES, build_config
from ioulab.config.project import Config
from ioulab.config.validation import validate
from ioulab.errors import Problem, refuse

# Keys of a section that may also be given on their own.
_SHORTCUTS = {
    "prediction_options": ("threshold", "channels", "channel", "channel_axis"),
    "detection": ("box_format", "truth_box_format", "iou_thresholds", "max_detections"),
}
# These need files, stores, workers or several models.
_ONLY_FOR_EVALUATE = (
    *("truth", "models", "missing", "instances", "images", "splits", "ranking", "cases", "columns"),
    *("align", "block_size", "error_raster"),
    *("output", "stores", "cluster", "uncertainty", "public"),
)


def counter_for(arguments: Mapping[str, Any]) -> Counter:
    """The counter for those keyword arguments, among which None means unset."""
    settings = {key: value for key, value in arguments.items() if value is not None}
    refuse(
        Problem(key, "does not apply batch by batch", "give it to ioulab.evaluate.")
        for key in _ONLY_FOR_EVALUATE
        if key in settings
    )
    for section, keys in _SHORTCUTS.items():
        if given := {key: settings.pop(key) for key in keys if key in settings}:
            settings[section] = {**dict(settings.get(section, {})), **given}
    config, _ = build_config(IN_BATCHES, {MODEL: IN_BATCHES}, settings)
    return _counter_of(config)


def restored_counter(settings: Mapping[str, Any]) -> Counter:
    """From `Counter.settings`. Those that were added since it was saved take their defaults."""
    return _counter_of(validate(Config, dict(settings), lambda keys: ".".join(map(str, keys))))


def _counter_of(config: Config) -> Counter:
    (dataset,) = config.datasets.values()
    return (LabelMapCounter if dataset.task == "semantic" else ObjectCounter)(config)
