"""`ioulab init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from ioulab.cli import options
from ioulab.cli.check import SAMPLES_TO_READ, show_checkup
from ioulab.errors import InputError

_PROBLEMS_TO_SHOW = 10


def init(
    truth: options.Truth,
    predictions: options.Predictions,
    classes: options.Classes = None,
    binary: options.Binary = False,
    ignore: options.Ignore = None,
    group: options.Group = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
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
    out: Annotated[Path, Option(metavar="FILE", help="The config to write.")] = Path("ioulab.yaml"),
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a commented config from what the files hold."""
    from ioulab.api.arguments import build_config
    from ioulab.onboarding.check import check_dataset
    from ioulab.onboarding.init import write_config
    from ioulab.pipeline.project import load_project

    settings = options.dataset_settings(locals())
    config, _ = build_config(truth, options.named_models(predictions), settings)
    written = write_config(config, out, replace=force)
    print(f"Wrote {' and '.join(map(str, written))}.")
    checkup = check_dataset(load_project(out), next(iter(config.datasets)), SAMPLES_TO_READ)
    show_checkup(checkup)
    if checkup.problems:
        # One example of each kind is enough to edit the config by.
        kinds = list({problem.remedy: problem for problem in checkup.problems[::-1]}.values())
        print(f"Still to settle, for example:\n{InputError(*kinds[::-1][:_PROBLEMS_TO_SHOW])}")
    print(f"Next: ioulab {'check' if checkup.problems else 'run'} {shlex.quote(str(out))}")
