"""The built-in conventions of every task, described."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from ioulab.config.detection import Detection
from ioulab.config.project import TaskName
from ioulab.conventions.combinations import COMBINATIONS
from ioulab.conventions.presets import PRESETS, unknown_name
from ioulab.conventions.scorer import Description, Scorer
from ioulab.errors import Problem, input_error, refuse
from ioulab.measures import MEASURES

_TASKS = get_args(TaskName)


def described(task: str | None, names: Sequence[str] = ()) -> dict[str, Description]:
    """Describe the scores of one task or of all, or only `names`.

    Where tasks share a name, the first task's description is given.
    """
    if task is not None and task not in _TASKS:
        raise input_error("--task", f"'{task}' is not a task", f"use one of {', '.join(_TASKS)}.")
    known: dict[str, Description] = {}
    for each in [task] if task else _TASKS:
        known |= {name: found for name, found in _of_task(each).items() if name not in known}
    refuse(unknown_name("conventions", name, known) for name in names if name not in known)
    return {name: known[name] for name in names or known}


def unusable_scores(
    asked: Mapping[str, Sequence[str]], task: str, scorers: Mapping[str, Scorer]
) -> Iterator[Problem]:
    """A problem for each score that a setting names, and that applies to no model."""
    for setting, names in asked.items() if scorers else ():
        for name in names:
            found = [s.scores()[name] for s in scorers.values() if name in s.scores()]
            if any(not score.not_applicable for score in found):
                continue
            options = [kind.option for kind in MEASURES if name in kind.catalogue()]
            if found:
                cause = f"'{name}' does not apply here: {found[0].not_applicable}"
                yield Problem(setting, cause, "name another score, or supply what it needs.")
            elif options and task == "semantic":
                yield Problem(setting, f"'{name}' was not computed", f"add {options[0]}.")
            else:
                yield unknown_name(setting, name, next(iter(scorers.values())).scores())


def _of_task(task: str) -> dict[str, Description]:
    if task == "semantic":
        named = {name: row.description() for name, row in PRESETS.items()}
        named |= {name: row.description() for name, row in COMBINATIONS.items()}
        return named | {name: row for kind in MEASURES for name, row in kind.catalogue().items()}
    from ioulab.conventions.detection.presets import ObjectConvention, Traits, conventions_for
    from ioulab.conventions.detection.wording import describe

    kinds = ("rare", "common", "frequent", "things", "stuff")
    listed: dict[str, ObjectConvention] = {}
    for is_federated in (False, True):  # COCO's before LVIS's
        traits = Traits(
            task,
            has_boundaries=task in ("instances", "panoptic"),
            is_federated=is_federated,
            kinds=kinds,
        )
        listed |= conventions_for(traits, Detection())
    return {name: describe(convention, task) for name, convention in listed.items()}
