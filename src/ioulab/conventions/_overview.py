"""What scoring any part of a dataset must know of the whole."""

from dataclasses import dataclass

from ioulab.array_types import Flags
from ioulab.conventions._objects import has_instance_ids
from ioulab.conventions.reduction import Batch
from ioulab.counting.cells import add_up
from ioulab.counting.pairs import pooled_pairs
from ioulab.counting.runs import VOID
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import LabelSpace
from ioulab.measures.cases import Tables


@dataclass(frozen=True, eq=False)
class Overview:
    """The facts that decide which conventions apply, and how. Those of batches add up."""

    pooled: SampleTable  # the raw pairs of all samples, as one sample
    first_sample: Tables  # enough to try a convention on
    rows: int
    is_all_labelled: bool  # no sample is wholly void
    has_instance_ids: bool

    @classmethod
    def of(cls, space: LabelSpace, batch: Batch) -> "Overview":
        tables = batch.load()
        return cls(
            SampleTable.of([pooled_pairs(tables["pairs"].columns)]),
            {name: table.take([0]) for name, table in tables.items()},
            sum(int(table.offsets[-1]) for table in tables.values()),
            bool(labelled_samples(tables["pairs"], space).all()),
            has_instance_ids(tables),
        )

    def __add__(self, other: "Overview") -> "Overview":
        return Overview(
            SampleTable.of([pooled_pairs(SampleTable.joined([self.pooled, other.pooled]).columns)]),
            self.first_sample,
            self.rows + other.rows,
            self.is_all_labelled and other.is_all_labelled,
            self.has_instance_ids or other.has_instance_ids,
        )


def labelled_samples(pairs: SampleTable, space: LabelSpace) -> Flags:
    return add_up(pairs.sample_of_row, space.truth.classes(pairs["truth"]) != VOID, len(pairs)) > 0
