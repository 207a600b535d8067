"""Columns along named dimensions, which is what every stored group holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


class DamagedStoreError(Exception):
    """A group is absent, truncated or corrupt. All that it held can be computed again."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.location = location


@dataclass(frozen=True)
class Variable:
    """An array of numbers or a list of strings, along a named dimension."""

    dimension: str
    values: Any
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def data_type(self) -> str:
        return self.values.dtype.name if isinstance(self.values, np.ndarray) else "str"


Variables = Mapping[str, Variable]


def ragged(offsets: NDArray[np.int64], per: str, of: str) -> Variable:
    """The count variable of a CF contiguous ragged array: how many `of` each `per` has."""
    return Variable(per, np.diff(offsets), {"sample_dimension": of})


def columns_of(variables: Variables) -> dict[str, Any]:
    return {name: variable.values for name, variable in variables.items()}
