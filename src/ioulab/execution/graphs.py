"""Steps as a Dask graph."""

import re
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from ioulab.steps import Step, in_order

Key = tuple[str, str]


def task_graph(
    steps: Sequence[Step[Any]], head: Callable[[Callable[..., Any]], tuple[Any, ...]]
) -> tuple[dict[Key, tuple[Any, ...]], list[Key]]:
    """The graph, and the keys of `steps`. `head` makes the start of a task from a step's function.

    Among equal tasks Dask starts with the greatest key, so earlier steps get greater keys.
    """
    token = uuid.uuid4().hex
    keys = {
        step: (f"{_readable(step.name)}-{token}", f"{number:07}")
        for number, step in enumerate(reversed(in_order(steps)))
    }
    graph = {
        key: (*head(step.function), *(keys[needed] for needed in step.inputs))
        for step, key in keys.items()
    }
    return graph, [keys[step] for step in steps]


def _readable(name: str) -> str:
    """The dashboard would cut a name at a space, or at a hyphen before a word with a digit."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
