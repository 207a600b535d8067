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
Landmarks = tuple[tuple[str, Problem], ...]


@contextlib.contextmanager
def landmarks(reads: str | None, writes: str | None) -> Iterator[Landmarks]:
    """A store gets a new file, since another machine may have its own folder of the same name."""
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


def sealed(function: Callable[..., Any], expected: Landmarks) -> tuple[Any, ...]:
    """The head of a Dask task that calls `function`, to be followed by the keys of its inputs.

    It names `perform` and does not hold it. So the scheduler needs no ioulab and spends nothing on
    a shard's samples, and each worker compares versions before it opens any of our objects.
    """
    find_perform = (pkgutil.resolve_name, f"{__name__}:{perform.__name__}")
    return operator.call, find_perform, __version__, cloudpickle.dumps((function, expected))


@dataclass(frozen=True)
class Boxed:
    """A step's result. In a box, Dask sends it as one object and does not walk through it."""

    value: Any


def perform(version: str, work: bytes, *inputs: Boxed) -> Boxed:
    """Clients of every version call this, so its name and first argument must never change."""
    if version != __version__:
        remedy = f"install ioulab {version} on every worker, and restart them."
        raise input_error("a worker", f"has ioulab {__version__}, not {version}", remedy)
    function, expected = cloudpickle.loads(work)
    _look_for(expected)
    return Boxed(function(*(boxed.value for boxed in inputs)))


@functools.lru_cache(maxsize=16)
def _look_for(expected: Landmarks) -> None:
    try:
        unseen = [problem for location, problem in expected if not exists(location)]
    except InputError as error:
        unseen = [Problem(f"{p.subject}, on a worker", p.cause, p.remedy) for p in error.problems]
    if unseen:
        raise InputError(*unseen)
