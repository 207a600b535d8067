"""Batches that arrive one at a time, as from a generator over a DataLoader."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ioulab.api.arguments import name_models
from ioulab.errors import InputError, input_error
from ioulab.job.job import INSTANCES, TRUTH, Side, side_name
from ioulab.readers.arrays_in_memory import given_ids, is_objects, sample_dimension, samples_of
from ioulab.tasks.task import InputBatch

_IN_A_TUPLE = ("truth", "prediction", "ids")
_IN_A_MAPPING = (*_IN_A_TUPLE, "instances")
_FORM = "yield (truth, prediction) or (truth, prediction, ids), or a dictionary with those keys."
_ENDED = object()


class Batches:
    """The sides that come in batches. Iterating gives each batch's samples by side and id, once.

    The first batch is read at once, since it names the models. It is `first` until iterating.
    """

    def __init__(
        self, items: Iterator[tuple[Mapping[Side, Any], Any]], batched: bool | None, in_pairs: bool
    ) -> None:
        """Each item is what a batch holds for each side, and its ids if it has any."""
        if (first := next(items, None)) is None:
            raise _no_batches()
        self.sides, self.first = list(first[0]), first[0]
        self._items = itertools.chain(iter([first]), items)
        self._batched, self._in_pairs = batched, in_pairs

    @classmethod
    def of_pairs(cls, batches: Any, batched: bool | None) -> "Batches":
        """From an iterable whose every item holds truths and their predictions."""
        is_one_side = isinstance(batches, str | Mapping) or hasattr(batches, "shape")
        if is_one_side or not isinstance(batches, Iterable):
            remedy = "pass it after the truth, or pass one iterable of (truth, prediction)."
            raise input_error("prediction", "is not given", remedy)
        return cls(itertools.starmap(_unpacked, enumerate(batches)), batched, in_pairs=True)

    @classmethod
    def of_sides(cls, iterators: Mapping[Side, Iterator[Any]], batched: bool | None) -> "Batches":
        """From an iterator for each side. They advance together, as they may share one source."""
        steps = itertools.zip_longest(*iterators.values(), fillvalue=_ENDED)
        batches = (
            {s: batch for s, batch in zip(iterators, step, strict=True) if batch is not _ENDED}
            for step in steps
        )
        together = cls(((batch, None) for batch in batches), batched, in_pairs=False)
        if len(together.sides) < len(iterators):
            raise _no_batches()
        return together

    def __iter__(self) -> Iterator[InputBatch]:
        seen, self.first = dict.fromkeys(self.sides, 0), {}
        for number, (by_side, ids) in enumerate(self._items):
            if unknown := [side_name(side) for side in by_side if side not in seen]:
                cause = f"has '{unknown[0]}', which the first batch does not"
                raise input_error(f"batch {number}", cause, "give all batches the same models.")
            batch = {}
            for side, value in by_side.items():
                subject = f"{side_name(side)} of batch {number}"
                samples = samples_of(value, subject, self._batched)
                names = _sample_ids(samples, ids, seen[side], subject, _names_its_samples(value))
                batch[side] = list(zip(names, samples.values(), strict=True))
                seen[side] += len(samples)
            # Samples that are only numbered would otherwise be paired wrongly from here on.
            if self._in_pairs and len(set(seen.values())) > 1:
                sizes = ", ".join(f"{side_name(s)} {len(batch.get(s, ()))}" for s in seen)
                cause = f"has unequal numbers of samples ({sizes})"
                raise input_error(f"batch {number}", cause, "give each truth one prediction.")
            yield batch


def _no_batches() -> InputError:
    remedy = "pass a new generator, since one that has been used is empty."
    return input_error("batches", "there are none", remedy)


def _unpacked(number: int, item: Any) -> tuple[dict[Side, Any], Any]:
    if isinstance(item, list | tuple) and len(item) in (2, 3):
        item = dict(zip(_IN_A_TUPLE, item, strict=False))
    if not (isinstance(item, Mapping) and {"truth", "prediction"} <= {*item} <= {*_IN_A_MAPPING}):
        raise input_error(f"batch {number}", "is not a truth with its prediction", _FORM)
    truth = item["truth"]
    by_side: dict[Side, Any] = {TRUTH: truth}
    by_side.update(name_models(truth, item["prediction"]).items())
    if "instances" in item:
        by_side[INSTANCES] = item["instances"]
    return by_side, item.get("ids")


def _names_its_samples(value: Any) -> bool:
    """A dictionary does, and so does an xarray with labels along its dimension of samples."""
    if isinstance(value, Mapping):
        return not is_objects(value)
    return sample_dimension(value) in getattr(value, "coords", ())


def _sample_ids(
    samples: Mapping[str, Any], ids: Any, before: int, subject: str, is_named: bool
) -> list[str]:
    """Samples without ids are numbered on from those `before` them."""
    if is_named:
        return list(samples)
    if ids is None:
        return [str(before + index) for index in range(len(samples))]
    return given_ids(ids, len(samples), subject)
