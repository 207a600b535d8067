"""Where the workflow finds its config: as a module, under `ioulab run`, or in plain Snakemake."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ioulab.config.project import Config
from ioulab.config.validation import validate
from ioulab.dag.resolved import CHECKPOINTS_KEY, resolved_project, resolved_text
from ioulab.pipeline.project import Project
from ioulab.readers.config_file import read_config


class WorkflowConfig(NamedTuple):
    project: Project
    output: str  # the output folder, as it is written in the rules' paths
    demo_data: Path | None = None  # where to generate the demo's masks, if they are wanted


def find_config(workflow: Any, config: Mapping[str, Any]) -> WorkflowConfig:
    """`workflow` and `config` are the Snakefile's globals of those names."""
    settings = workflow.config_settings
    is_main = workflow.modifier.is_main_snakefile()
    if CHECKPOINTS_KEY in config:
        project = resolved_project(config)
        # `ioulab run` starts Snakemake in the output folder, or for a dry run in a stand-in.
        return _standalone(project) if "output" in settings.config else WorkflowConfig(project, ".")
    if is_main and settings.configfiles:
        return _standalone(Project.of(read_config(settings.configfiles[-1], settings.config)))
    if not is_main or config.keys() - settings.config.keys():
        return _inside_another(workflow, config)
    checkout = Path(str(workflow.current_basedir)).absolute().parent
    project = Project.of(read_config(checkout / "config" / "config.yaml", settings.config))
    truths = [dataset.truth.path for dataset in project.config.datasets.values()]
    demo_data = checkout / "demo" / "data"
    is_wanted = str(demo_data / "truth") in truths and not demo_data.exists()
    return _standalone(project)._replace(demo_data=demo_data if is_wanted else None)


def _standalone(project: Project) -> WorkflowConfig:
    output = Path(project.config.output)
    if output.resolve().is_relative_to(Path.cwd()):
        output = output.resolve().relative_to(Path.cwd())
    return WorkflowConfig(_as_jobs_read_it(project), str(output))


def _inside_another(workflow: Any, config: Mapping[str, Any]) -> WorkflowConfig:
    """As a module: the other workflow's rules spell paths as its `prefix`, then its `output`."""

    def where(keys: tuple[str | int, ...]) -> str:
        return ": ".join(filter(None, ["the config of ioulab's module", ".".join(map(str, keys))]))

    as_written = validate(Config, dict(config), where)
    typed = Path(config.get("output", Config.model_fields["output"].default)).expanduser()
    output = os.path.normpath(typed)
    prefixed = workflow.modifier.modify_path(f"{output}/", "output")
    as_written = as_written.model_copy(update={"output": os.path.abspath(prefixed)})  # noqa: PTH100
    return WorkflowConfig(_as_jobs_read_it(Project.of(as_written)), output)


def _as_jobs_read_it(project: Project) -> Project:
    """The plan and the jobs must agree on every setting, or no receipt would ever fit."""
    return resolved_project(json.loads(resolved_text(project)))
