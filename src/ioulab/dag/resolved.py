"""The project as the rules' commands read it: validated, with absolute paths and no globs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ioulab.config.project import Config
from ioulab.config.validation import validate
from ioulab.pipeline.project import Project
from ioulab.pipeline.stages.leaderboard import WORKFLOW_FOLDER

RESOLVED_CONFIG = f"{WORKFLOW_FOLDER}/config.json"
# The one key that a user's config does not have. It therefore also marks a config as resolved.
CHECKPOINTS_KEY = "ioulab_checkpoints"


def resolved_text(project: Project) -> str:
    settings = project.config.model_dump(mode="json", exclude_unset=True, exclude={"gates"})
    resolved = {**settings, "output": project.config.output, CHECKPOINTS_KEY: project.checkpoints}
    return json.dumps(resolved)


def resolved_project(resolved: Mapping[str, Any]) -> Project:
    settings = {key: value for key, value in resolved.items() if key != CHECKPOINTS_KEY}
    config = validate(Config, settings, lambda keys: ".".join(map(str, ["config", *keys])))
    return Project(config, resolved[CHECKPOINTS_KEY])


def read_resolved(file: Path) -> Project:
    return resolved_project(json.loads(file.read_bytes()))
