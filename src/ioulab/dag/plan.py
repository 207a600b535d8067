"""What the Snakefile needs to know, so that rule files hold no logic.

Snakemake sees only marker files. It would delete a store or a result that was declared as an
output before each rerun and after each failure. Nor does it notice a file edited inside a folder,
so each rule has a digest of what it depends on among its params.
"""

import contextlib
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ioulab.config.base import is_url
from ioulab.config.project import Config
from ioulab.digests import digest_json
from ioulab.errors import InputError
from ioulab.execution.runner import Runner
from ioulab.job.folders import folder_name
from ioulab.job.job import INSTANCES, TRUTH, Job, Side, dataset_folders
from ioulab.measures import BY_SUPPORT
from ioulab.pipeline.cross_validation import CrossValidation, fold_source, folds_of
from ioulab.pipeline.outputs import RESULTS_FILE, RESULTS_STORE
from ioulab.pipeline.project import load_project
from ioulab.pipeline.report import REPORT_FILE
from ioulab.pipeline.run import MARKERS
from ioulab.pipeline.split import FOLDS_FILE, split_folder
from ioulab.pipeline.tasks import task_of
from ioulab.readers.files import list_files
from ioulab.store.folder import write_file
from ioulab.version import __version__

# The validated config, with absolute paths, that the rules' commands read. Like every path in the
# rules, it is relative to the output folder.
RESOLVED_CONFIG = ".workflow/config.json"
# What a rule that uses Dask asks for. Snakemake lowers it to --cores, and profiles may set it.
THREADS = 64


def stage_command(stage: str, side: str = "") -> str:
    """The shell line of a rule. Its messages go to the log and to the screen.

    `side` is made of wildcards, which hold only the safe names of folders.
    """
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    options = "--threads {threads}" + (f" --side {side}" if side else "")
    return (
        f"{python} -m ioulab stage {stage} {RESOLVED_CONFIG} {{wildcards.dataset:q}} {options}"
        " 2>&1 | tee {log:q} >&2"
        # Snakemake ignores a newer input of the same content, so no two markers may be alike.
        ' && echo "$(date) $$ $RANDOM" > {output:q}'
    )


def sides_of(job: Job) -> dict[str, Side]:
    """Every input of a job, by the name of its folder."""
    sides: list[Side] = [TRUTH, *([INSTANCES] if job.dataset.instances else [])]
    return {job.folder(side): side for side in (*sides, *job.dataset.models)}


def write_resolved(config: Config) -> Path:
    path = Path(config.output, RESOLVED_CONFIG)
    explicit = config.model_copy(update={"output": config.output})
    write_file(path, explicit.model_dump_json(exclude_unset=True, indent=1))
    return path


class WorkflowPlan:
    """The jobs of a config. Methods that take `wildcards` are the rules' input functions."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.jobs = {
            folder: Job.in_project(config, name, Runner())
            for name, folder in dataset_folders(config).items()
        }
        # Results are not declared outputs, so deleting one has to be noticed here.
        for job in self.jobs.values():
            for marker, file in _products(job):
                if not file.exists():
                    (job.out / MARKERS / marker).unlink(missing_ok=True)

    @classmethod
    def of_workflow(cls, workflow: Any, default_config: Callable[[Any], Path]) -> "WorkflowPlan":
        """The plan for Snakemake's --configfile and --config."""
        settings = workflow.config_settings
        try:
            file = (settings.configfiles or [default_config(workflow.current_basedir)])[-1]
            return cls(load_project(file, settings.config))
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)

    def start(self) -> None:
        write_resolved(self.config)

    def targets(self) -> list[str]:
        """Every marker, since Snakemake would not remake one that a killed run left missing."""
        return [
            f"{folder}/{MARKERS}/{marker}"
            for folder, job in self.jobs.items()
            for marker in _markers(job)
        ]

    def ingested_truth(self, wildcards: Any) -> list[str]:
        sides = sides_of(self.jobs[wildcards.dataset])
        shared = [folder for folder, side in sides.items() if not isinstance(side, str)]
        return [f"{wildcards.dataset}/{MARKERS}/ingest/{folder}" for folder in shared]

    def counted_models(self, wildcards: Any) -> list[str]:
        job = self.jobs[wildcards.dataset]
        return [f"{wildcards.dataset}/{MARKERS}/count/{job.folder(m)}" for m in job.dataset.models]

    def needed_split(self, wildcards: Any) -> list[str]:
        has_splits = self.jobs[wildcards.dataset].dataset.splits
        return [f"{wildcards.dataset}/{MARKERS}/split"] if has_splits else []

    def predicted_folds(self, wildcards: Any) -> list[str]:
        """What a cross-validated model waits for: its command's runs, or else just its split."""
        job = self.jobs[wildcards.dataset]
        side = sides_of(job)[wildcards.side]
        if not isinstance(side, str) or not job.dataset.models[side].split:
            return []
        if not job.dataset.models[side].command:
            return self.needed_split(wildcards)
        markers = f"{wildcards.dataset}/{MARKERS}/folds/{wildcards.side}"
        return [f"{markers}/{folder_name(fold)}" for fold in folds_of(job.dataset, side)]

    def command_digest(self, wildcards: Any) -> str:
        job = self.jobs[wildcards.dataset]
        return digest_json(job.source(sides_of(job)[wildcards.side]).model_dump_json())

    def files_digest(self, wildcards: Any) -> str:
        job = self.jobs[wildcards.dataset]
        side = sides_of(job)[wildcards.side]
        try:
            if isinstance(side, str) and (model := job.dataset.models[side]).split:
                # Which files count depends on the split, and a command's files on its rules.
                stamps = [] if model.command else CrossValidation(job).stamps(side)
                return digest_json([job.stores, model.model_dump_json(), stamps])
            return digest_json([job.stores, task_of(job).fingerprint(side)])
        except InputError as error:
            # The rule will meet the same error, and report it in its log.
            return digest_json(str(error))

    def labels_digest(self, wildcards: Any) -> str:
        dataset = self.jobs[wildcards.dataset].dataset
        settings = dataset.model_dump(mode="json", exclude={"models", "splits"})
        versions = [__version__, *(measure.version for measure in BY_SUPPORT.values())]
        return digest_json([settings, *_stamps(dataset.class_file, dataset.manifest), versions])

    def splits_digest(self, wildcards: Any) -> str:
        splits = self.jobs[wildcards.dataset].dataset.splits
        settings = {name: split.model_dump(mode="json") for name, split in splits.items()}
        files = [file for split in splits.values() for file in (split.file, split.pins)]
        return digest_json([settings, *_stamps(*files), self.labels_digest(wildcards)])

    def scoring_digest(self, wildcards: Any) -> str:
        dataset = self.jobs[wildcards.dataset].dataset
        shared = self.config.model_dump(mode="json", include={"conventions", "uncertainty"})
        return digest_json([shared, dataset.model_dump_json()])


def _markers(job: Job) -> Iterator[str]:
    """A dataset without models is only ingested and split."""
    models = job.dataset.models
    yield from (f"ingest/{folder}" for folder in sides_of(job))
    if job.dataset.splits or not models:
        yield "split"
    for name, model in models.items():
        if model.split and model.command:
            folds = map(folder_name, folds_of(job.dataset, name))
            yield from (f"folds/{job.folder(name)}/{fold}" for fold in folds)
        yield f"count/{job.folder(name)}"
    if models:
        yield from ("score", "report")


def _products(job: Job) -> Iterator[tuple[str, Path]]:
    """Markers, each with a file that its rule leaves."""
    yield "score", job.out / RESULTS_FILE
    yield "score", job.out / RESULTS_STORE
    yield "report", job.out / REPORT_FILE
    for name in job.dataset.splits:
        yield "split", split_folder(job, name) / FOLDS_FILE
        yield "split", split_folder(job, name) / "lists"
    for name, model in job.dataset.models.items():
        if model.split and model.command and not is_url(model.path):
            for fold in folds_of(job.dataset, name):
                output = Path(fold_source(job.dataset, name, fold).path)
                yield f"folds/{job.folder(name)}/{folder_name(fold)}", output


def _stamps(*locations: str | None) -> Iterator[str]:
    for location in filter(None, locations):
        with contextlib.suppress(InputError):
            yield from (file.stamp for file in list_files(location, [""]))
