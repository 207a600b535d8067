"""Folds for scikit-learn's `cv` argument, without importing scikit-learn."""

from collections.abc import Collection, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from ioulab.array_types import Indices
from ioulab.config.split import DEFAULT_FOLDS, Method, Split
from ioulab.errors import input_error
from ioulab.splits.arrays import census_of_arrays
from ioulab.splits.counts import as_counts
from ioulab.splits.division import TEST, TRAIN
from ioulab.splits.folding import make_repeat
from ioulab.splits.methods import split_settings


@dataclass(eq=False)
class BalancedKFold:
    """K folds with matching class shares, as in `cross_validate(model, X, y, cv=BalancedKFold())`.

    The folds balance `counts` if it is given, and otherwise `y`. Either may be masks, a table of
    counts or of multi-label indicators, or one label a sample. Groups are never divided.
    `balance`, `coordinates`, `crs`, `blocks` and `buffer` are as in `ioulab.splits.split`; the
    samples in the buffer round a fold are missing from its training indices.

    >>> labels = np.array(["cat", "cat", "cat", "cat", "dog", "dog"])
    >>> [labels[test].tolist() for _, test in BalancedKFold(2).split(labels, labels)]
    [['cat', 'cat', 'dog'], ['cat', 'cat', 'dog']]
    """

    n_splits: int = DEFAULT_FOLDS
    _: KW_ONLY
    n_repeats: int = 1
    method: Method = "anneal"
    random_state: int = 0
    ignore: int | Collection[int] = ()
    counts: Any = field(default=None, repr=False)
    balance: Any = field(default=None, repr=False)
    coordinates: Any = field(default=None, repr=False)
    crs: Any = field(default=None, repr=False)
    blocks: float | str | None = None
    buffer: float | str | None = None

    def __post_init__(self) -> None:
        self._settings()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and the test indices of each fold of each repeat."""
        data = y if self.counts is None else self.counts
        if data is None:
            raise input_error("BalancedKFold", "has nothing to balance", "give y or counts.")
        counts, settings = as_counts(data, self.ignore), self._settings()
        samples = len(counts) if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
        if samples != len(counts):
            raise input_error(
                "BalancedKFold",
                f"has counts for {len(counts):,} samples, but X has {samples:,}",
                "give one row a sample; inside another cross-validation, balance y instead.",
            )
        census = census_of_arrays(
            counts,
            settings,
            groups=groups,
            balance=self.balance,
            coordinates=self.coordinates,
            crs=self.crs,
        )
        for repeat in range(self.n_repeats):
            division = make_repeat(census, settings, repeat)
            for lists in map(division.fold_lists, division.names):
                yield np.array(lists[TRAIN], np.int64), np.array(lists[TEST], np.int64)

    def _settings(self) -> Split:
        return split_settings(
            folds=self.n_splits,
            repeats=self.n_repeats,
            method=self.method,
            seed=self.random_state,
            blocks=self.blocks,
            buffer=self.buffer,
        )
