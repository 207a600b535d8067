"""Per-sample scores, stored as one shard for each shard of counts."""

from collections.abc import Mapping
from dataclasses import dataclass

from ioulab.array_types import Floats
from ioulab.store.manifests import ShardEntry, read_shard, write_shard
from ioulab.store.variables import Variable, columns_of

KIND = "figures"


@dataclass(frozen=True)
class StoredFigures:
    """Where some samples' figures are. Calling it loads them."""

    store: str
    shard: ShardEntry

    @classmethod
    def write(cls, store: str, figures: Mapping[str, Floats], samples: int) -> "StoredFigures":
        variables = {name: Variable("sample", values) for name, values in figures.items()}
        return cls(store, write_shard(store, variables)._replace(sizes={"sample": samples}))

    def __call__(self) -> dict[str, Floats]:
        return columns_of(read_shard(self.store, self.shard.name))
