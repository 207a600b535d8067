"""The built-in conventions of every task, described."""

from collections.abc import Sequence
from typing import get_args

from ioulab.config.detection import Detection
from ioulab.config.project import TaskName
from ioulab.conventions.presets import PRESETS, unknown_name
from ioulab.conventions.scorer import Description
from ioulab.errors import input_error, refuse

_TASKS = get_args(TaskName)


def described(task: str | None, names: Sequence[str] = ()) -> dict[str, Description]:
    """Those of one task or of all, or only `names`. A shared name is the first task's."""
    if task is not None and task not in _TASKS:
        raise input_error("--task", f"'{task}' is not a task", f"use one of {', '.join(_TASKS)}.")
    known: dict[str, Description] = {}
    for each in [task] if task else _TASKS:
        known |= {name: own for name, own in _of_task(each).items() if name not in known}
    refuse(unknown_name("conventions", name, known) for name in names if name not in known)
    return {name: known[name] for name in names or known}


def _of_task(task: str) -> dict[str, Description]:
    if task == "semantic":
        return {name: preset.description() for name, preset in PRESETS.items()}
    from ioulab.conventions.detection.presets import ObjectConvention, Traits, conventions_for
    from ioulab.conventions.detection.wording import describe

    kinds = ("rare", "common", "frequent", "things", "stuff")
    listed: dict[str, ObjectConvention] = {}
    for is_federated in (False, True):  # COCO's before LVIS's
        traits = Traits(
            task, has_boundaries=task != "boxes", is_federated=is_federated, kinds=kinds
        )
        listed |= conventions_for(traits, Detection())
    return {name: describe(convention, task) for name, convention in listed.items()}
