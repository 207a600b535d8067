"""How a task travels to a cluster's worker, and what the worker checks before it starts."""

import contextlib
import functools
import operator
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cloudpickle

from ioulab.errors import InputError, Problem, input_error
from ioulab.store.folder import exists, remove_file, temporary_name, write_file
from ioulab.version import __version__

# Files or folders that a worker must see, each with what to say if it does not.
RequiredPaths = tuple[tuple[str, Problem], ...]


@contextlib.contextmanager
def required_paths(reads: str | None, writes: str | None) -> Iterator[RequiredPaths]:
    """What the workers must see while some tasks run.

    The store gets a marker file, since another machine may have a different folder at that path.
    """
    found = []
    if reads and not reads.startswith("array://") and exists(reads):
        remedy = "put it on a file system that the workers share, under the same path, or on S3."
        found.append((reads, Problem(reads, "cannot be seen by the workers", remedy)))
    with contextlib.ExitStack() as resources:
        if writes:
            marker = f"{writes}/{temporary_name()}"
            write_file(marker, b"")
            resources.callback(remove_file, marker)
            remedy = (
                "keep the stores where the workers can write: give --out (in a config, 'output') "
                "a shared folder, or set 'stores' to one or to s3://BUCKET/PATH."
            )
            found.append((marker, Problem(writes, "cannot be seen by the workers", remedy)))
        yield tuple(found)


def task_head(function: Callable[..., Any], required: RequiredPaths) -> tuple[Any, ...]:
    """The head of a Dask task that calls `function`, to be followed by the keys of its inputs.

    The task has only the name of `perform`, and the function as pickled bytes. So the scheduler
    needs no ioulab and never unpickles a shard's samples, and a worker can check its version first.
    """
    find_perform = (pkgutil.resolve_name, f"{__name__}:{perform.__name__}")
    return operator.call, find_perform, __version__, cloudpickle.dumps((function, required))


@dataclass(frozen=True)
class Boxed:
    """A step's result. Boxed, it is sent as one object; Dask would walk through a list or dict."""

    value: Any


def perform(version: str, work: bytes, *inputs: Boxed) -> Boxed:
    """Clients of every version call this, so its name and first argument must never change."""
    if version != __version__:
        remedy = f"install ioulab {version} on every worker, and restart them."
        raise input_error("a worker", f"has ioulab {__version__}, not {version}", remedy)
    function, required = cloudpickle.loads(work)
    _check_visible(required)
    return Boxed(function(*(boxed.value for boxed in inputs)))


@functools.lru_cache(maxsize=16)
def _check_visible(required: RequiredPaths) -> None:
    try:
        unseen = [problem for location, problem in required if not exists(location)]
    except InputError as error:
        unseen = [Problem(f"{p.subject}, on a worker", p.cause, p.remedy) for p in error.problems]
    if unseen:
        raise InputError(*unseen)
