"""What ingest knows of one side, once its store is published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ioulab.errors import Problem
from ioulab.store.manifests import Manifest


@dataclass(frozen=True)
class Ingested:
    store: Manifest
    stored_ids: Sequence[str]  # in the order of the store
    unreadable: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    unsettled: Sequence[str] = ()  # ids whose files may still be being written
    decoded: int = 0

    @property
    def sample_ids(self) -> Sequence[str]:
        return [*self.stored_ids, *self.unreadable] if self.unreadable else self.stored_ids

    @property
    def digest(self) -> str:
        return str(self.store.facts["digest"])

    @property
    def values(self) -> list[int]:
        """Every raw label that occurs."""
        return sorted({value for shard in self.store.shards for value in shard.facts["values"]})
