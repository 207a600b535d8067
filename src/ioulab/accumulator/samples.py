"""What is kept of each sample, and the rule that a sample with an id counts once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ioulab.counting.tables import Rows, same_rows
from ioulab.errors import input_error
from ioulab.ordering import natural_key


class Sample(NamedTuple):
    tables: Mapping[str, Rows]
    facts: Mapping[str, Any]  # whatever else scoring needs, in JSON's types

    def equals(self, other: "Sample") -> bool:
        return self.tables.keys() == other.tables.keys() and all(
            same_rows(rows, other.tables[name]) for name, rows in self.tables.items()
        )


@dataclass
class Samples:
    named: dict[str, Sample] = field(default_factory=dict)
    unnamed: list[Sample] = field(default_factory=list)

    @classmethod
    def of(cls, samples: Sequence[Sample], ids: Sequence[str] | None) -> "Samples":
        if ids is None:
            return cls(unnamed=list(samples))
        return cls(named=cls()._new(zip(ids, samples, strict=True), Sample.equals))

    def __len__(self) -> int:
        return len(self.named) + len(self.unnamed)

    def extend(
        self, other: "Samples", is_same: Callable[[Sample, Sample], bool] = Sample.equals
    ) -> None:
        """Add all or none. Of two samples with one id, which must be the same, the first stays."""
        self.named |= self._new(other.named.items(), is_same)
        self.unnamed += other.unnamed

    def in_order(self) -> tuple[list[str], list[Sample]]:
        """Those with ids by id, and then the others as they came."""
        ids = sorted(self.named, key=natural_key)
        samples = [*(self.named[sample_id] for sample_id in ids), *self.unnamed]
        return [*ids, *(f"#{index}" for index in range(len(self.unnamed)))], samples

    def _new(
        self, samples: Iterable[tuple[str, Sample]], is_same: Callable[[Sample, Sample], bool]
    ) -> dict[str, Sample]:
        added: dict[str, Sample] = {}
        for sample_id, sample in samples:
            seen = self.named.get(sample_id) or added.setdefault(sample_id, sample)
            if seen is not sample and not is_same(seen, sample):
                cause = "was seen before with other masks or objects"
                remedy = "give each sample its own id, and call reset between epochs."
                raise input_error(f"sample {sample_id}", cause, remedy)
        return added
