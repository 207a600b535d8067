"""The workers' half of ingest: stores one shard's masks, and returns its manifest entry."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ioulab.config.source import Source
from ioulab.digests import digest_texts
from ioulab.errors import Problem
from ioulab.execution.sharing import Sharing
from ioulab.readers.masks import name_of
from ioulab.readers.source_file import LocalEntry
from ioulab.steps import Unfinished, then
from ioulab.store.manifests import ShardEntry, shard_is_intact
from ioulab.store.masks import StoredMask, read_masks, write_masks
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.label_maps.decoding import Decoding, Outcome, decode_all, stamps_of


class ShardInputs(NamedTuple):
    """A shard's entries or arrays. Files of one local folder travel as one string, for speed."""

    ids: Sequence[str]
    contents: Sequence[Any] = ()
    folder: str = ""
    names: str = ""

    @classmethod
    def of(cls, ids: Sequence[str], by_id: Mapping[str, Any]) -> "ShardInputs":
        contents = [by_id[sample_id] for sample_id in ids]
        folders = {entry.folder if type(entry) is LocalEntry else None for entry in contents}
        if len(folders) == 1 and (folder := folders.pop()):
            return cls(ids, (), folder, "\0".join(entry.name for entry in contents))
        return cls(ids, contents)

    def examined(self) -> dict[str, Any]:
        """Each file as it is now, or the array."""
        contents = self.contents or [LocalEntry(self.folder, n) for n in self.names.split("\0")]
        current = (item.examine() if hasattr(type(item), "examine") else item for item in contents)
        return dict(zip(self.ids, current, strict=True))


@dataclass(frozen=True)
class ShardOrder:
    inputs: ShardInputs
    ends: tuple[str, str]  # the ids between which the shard lies
    earlier: Sequence[ShardEntry]  # the published shards that may hold some of its samples
    store: str
    source: Source
    sharing: Sharing
    settled_before: float | None
    damaged: str | None  # the name of a part that must not be used again


@dataclass(frozen=True)
class IngestedShard:
    shard: ShardEntry | None  # None if it has no readable mask
    unreadable: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    unsettled: Sequence[str] = ()
    left_out: Sequence[str] = ()
    decoded: int = 0


def ingest_shard(order: ShardOrder) -> IngestedShard | Unfinished[IngestedShard]:
    """Decode only the files that have changed, and write the shard unless none has."""
    contents = order.inputs.examined()
    stamps = stamps_of(contents, order.source)
    inputs = digest_texts(itertools.chain(stamps, stamps.values())) if all(stamps.values()) else ""
    for shard in order.earlier:
        is_current = inputs and shard.inputs == inputs and order.damaged not in shard.facts["parts"]
        if is_current and shard_is_intact(order.store, shard.name):
            return IngestedShard(shard._replace(first=order.ends[0], last=order.ends[1]))
    from_batches = {id_: mask for id_, mask in contents.items() if isinstance(mask, StoredMask)}
    known = _usable_masks(order) | from_batches
    stale = [
        sample_id
        for sample_id, stamp in stamps.items()
        if sample_id not in from_batches
        and (not stamp or sample_id not in known or known[sample_id].stamp != stamp)
    ]
    settled_before = order.settled_before
    unsettled = [s for s in stale if settled_before and contents[s].modified > settled_before]
    waiting = set(unsettled)
    wanted = [sample_id for sample_id in stale if sample_id not in waiting]
    decodings = [
        Decoding(name_of(contents[id_], order.source, id_), stamps[id_], contents[id_])
        for id_ in wanted
    ]
    pending = _Pending(order.store, order.inputs.ids, order.ends, inputs, known, wanted, unsettled)
    decoded = decode_all(order.store, order.source, decodings, order.sharing)
    return then(decoded, pending.write)


def _usable_masks(order: ShardOrder) -> dict[str, StoredMask]:
    masks: dict[str, StoredMask] = {}
    for shard in order.earlier:
        with contextlib.suppress(DamagedStoreError):
            masks |= read_masks(order.store, shard.name)
    return {
        sample_id: masks[sample_id]
        for sample_id in order.inputs.ids
        if sample_id in masks and all(tile.part != order.damaged for tile in masks[sample_id].tiles)
    }


@dataclass(frozen=True)
class _Pending:
    """A shard that waits only for the masks that are `wanted`."""

    store: str
    ids: Sequence[str]
    ends: tuple[str, str]
    inputs: str
    known: Mapping[str, StoredMask]
    wanted: Sequence[str]
    unsettled: Sequence[str]

    def write(self, outcomes: Sequence[Outcome]) -> IngestedShard:
        found = {**self.known, **dict(zip(self.wanted, outcomes, strict=True))}
        masks = {id_: mask for id_ in self.ids if isinstance(mask := found.get(id_), StoredMask)}
        unreadable = {id_: faults for id_, faults in found.items() if isinstance(faults, list)}
        inputs = "" if unreadable or self.unsettled else self.inputs
        first, last = self.ends
        return IngestedShard(
            write_masks(self.store, masks, first=first, last=last, inputs=inputs)
            if masks
            else None,
            unreadable,
            self.unsettled,
            [sample_id for sample_id in self.ids if sample_id not in masks],
            len(self.wanted) - len(unreadable),
        )
