"""What a split can balance besides classes: a category or a number for each sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.errors import input_error
from ioulab.ordering import natural_key
from ioulab.splits._units import sum_rows

CATEGORY, NUMBER = "category", "number"
# Whole numbers with no more values than this are taken for codes, such as sites 1, 2 and 3.
MOST_CODES = 20
_MOST_CATEGORIES = 1000


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: NDArray[Any]  # numbers, NaN where unknown; or each sample's index in `categories`
    categories: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, values: NDArray[Any], kind: str | None = None) -> "Column":
        """Text is categories, and so are a few whole numbers, unless `kind` says otherwise."""
        if kind == NUMBER or (not kind and values.dtype.kind in "iuf" and not _are_codes(values)):
            try:
                numbers = values.astype(float)
            except ValueError as error:
                cause = f"is not all numbers ({error})"
                raise input_error(f"balance {name}", cause, "give NaN for unknown ones.") from None
            if np.isinf(numbers).any() or np.isnan(numbers).all():
                cause = "holds infinity, or no number at all"
                raise input_error(f"balance {name}", cause, "leave unknown numbers blank, or NaN.")
            return cls(name, numbers)
        texts = [str(value) for value in values.tolist()]
        if values.dtype.kind == "f":
            texts = [text.removesuffix(".0") for text in texts]
        categories = sorted(set(texts), key=natural_key)
        if len(categories) > _MOST_CATEGORIES:
            cause = f"has {len(categories):,} categories, and at most {_MOST_CATEGORIES:,} can be"
            raise input_error(f"balance {name}", f"{cause} balanced", "merge some of them.")
        index = {category: at for at, category in enumerate(categories)}
        return cls(name, np.array([index[text] for text in texts]), categories)

    @property
    def kind(self) -> str:
        return CATEGORY if self.categories else NUMBER

    @property
    def mean(self) -> float:
        """Of the known numbers. Some of the samples may have none, and then it is NaN."""
        return float(self.means(np.zeros(len(self.values), np.int64), 1)[0])

    def take(self, rows: Indices) -> "Column":
        return replace(self, values=self.values[rows])

    def category_counts(self, owner_of_sample: Indices, owners: int) -> Floats:
        """The samples of each category (columns) in each fold or unit (rows)."""
        counts = np.zeros((owners, len(self.categories)))
        np.add.at(counts, (owner_of_sample, self.values), 1)
        return counts

    def means(self, fold_of_sample: Indices, folds: int) -> Floats:
        """The mean of the known numbers in each fold."""
        is_known = ~np.isnan(self.values)
        terms = np.transpose([np.where(is_known, self.values, 0), is_known])
        totals, known = sum_rows(terms, fold_of_sample, folds).T
        return totals / np.where(known > 0, known, np.nan)

    def gap(self, fold_of_sample: Indices, folds: int) -> float:
        """How far a fold is from the dataset, on average.

        For numbers it is the distance between their means. For categories it is the share of the
        fold's samples that would have to change category (the total variation distance).
        """
        if self.kind == NUMBER:
            gaps = np.abs(self.means(fold_of_sample, folds) - self.mean)
            return np.nan if np.isnan(gaps).all() else float(np.nanmean(gaps))
        counts = self.category_counts(fold_of_sample, folds)
        excess = counts / counts.sum(1, keepdims=True) - counts.sum(0) / counts.sum()
        return float(np.abs(excess).sum(1).mean() / 2)


def name_and_kind(request: str) -> tuple[str, str | None]:
    """Read `site`, `site:category` or `age:number`."""
    name, _, kind = request.rpartition(":")
    kind = kind.strip().lower()
    return (name.strip(), kind) if name and kind in (CATEGORY, NUMBER) else (request, None)


def _are_codes(numbers: NDArray[Any]) -> bool:
    distinct = np.unique(numbers[np.isfinite(numbers)])
    return 0 < len(distinct) <= MOST_CODES and bool((distinct % 1 == 0).all())
