"""`ioulab check`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ioulab.cli import options
from ioulab.errors import input_error, refuse

if TYPE_CHECKING:
    from ioulab.onboarding.check import Checkup

SAMPLES_TO_READ = 500


def check(
    truth: Annotated[
        str, Argument(metavar="TRUTH|CONFIG", help="The ground truth, or a YAML config.")
    ],
    predictions: Annotated[
        list[str] | None, Argument(metavar="[PRED]...", help="Predictions: PATH or NAME=PATH.")
    ] = None,
    classes: options.Classes = None,
    binary: options.Binary = False,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    allow_strays: options.AllowStrays = False,
    truth_map: options.TruthMap = None,
    prediction_map: options.PredictionMap = None,
    group: options.Group = None,
    manifest: options.Manifest = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
    resize: options.Resize = None,
    align: options.Align = None,
    burn: options.Burn = None,
    threshold: options.Threshold = None,
    truth_threshold: options.TruthThreshold = None,
    channels: options.Channels = None,
    truth_channels: options.TruthChannels = None,
    suffix: options.Suffix = None,
    truth_suffix: options.TruthSuffix = None,
    task: options.Task = None,
    box_format: options.BoxFormat = None,
    truth_box_format: options.TruthBoxFormat = None,
    score_column: options.ScoreColumn = None,
    image_sizes: options.ImageSizes = None,
    subset: options.Subset = None,
    voc_pixels: options.VocPixels = None,
    components: options.Components = None,
    id_divisor: options.IdDivisor = None,
    assignments: options.Assignments = None,
    everything: Annotated[
        bool, Option("--all", help=f"Read every mask, not {SAMPLES_TO_READ} for each model.")
    ] = False,
) -> None:
    """Look at data before a long run, and warn of likely mistakes."""
    from ioulab.api.arguments import build_config
    from ioulab.nightly.gate_checks import gate_problems
    from ioulab.onboarding.check import check_dataset
    from ioulab.pipeline.project import with_globs_expanded
    from ioulab.readers.config_file import read_config

    settings = options.dataset_settings(locals())
    if predictions or not truth.lower().endswith((".yaml", ".yml")):
        config, _ = build_config(truth, options.named_models(predictions or []), settings)
    elif settings:
        raise input_error(truth, "is a config, but options are given too", "put them in the file.")
    else:
        config = read_config(truth)
    expanded = config if predictions else with_globs_expanded(config)
    problems = []
    for name in config.datasets:
        checkup = check_dataset(expanded, name, None if everything else SAMPLES_TO_READ)
        checkup.problems += gate_problems(config, name, expanded.datasets[name], checkup.scales)
        show_checkup(checkup, name if len(config.datasets) > 1 else None)
        problems += checkup.problems
    refuse(problems)


def show_checkup(checkup: "Checkup", title: str | None = None) -> None:
    """Print all but the problems, which are errors."""
    if title is not None:
        print(f"\nDataset {title}")
    width = max(map(len, checkup.facts), default=0)
    for subject, fact in checkup.facts.items():
        print(f"{subject:<{width}}  {fact}")
    for warning in checkup.warnings:
        print(f"Warning: {warning}")
    if not checkup.problems:
        print("Nothing found would stop an evaluation.")
