"""Files that belong to a mask of the same stem, such as its voxels or its validity mask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from ioulab.readers.file_groups import FileGroup, GroupEntry
from ioulab.readers.source_file import Entry, SourceFile


@dataclass(frozen=True, slots=True)
class _WithSidecars(FileGroup):
    """Its bytes are those of its first part."""

    def _open(self) -> IO[bytes]:
        return self.parts[0].open()


def with_sidecars(entry: Entry, names: Sequence[str], listed: Mapping[str, Entry]) -> Entry:
    """The entry, joined to any of these files that are listed under their lower-case names."""
    found = tuple(listed[name] for name in names if name in listed)
    return joined_with(entry, found) if found else entry


def joined_with(entry: Entry, others: Sequence[Entry]) -> Entry:
    """A file that is read as itself, but whose stamp also changes with the others'."""
    return GroupEntry(entry.name, str(entry), (entry, *others), _WithSidecars)


def sidecars_of(file: SourceFile) -> tuple[SourceFile, ...]:
    return file.parts[1:] if isinstance(file, _WithSidecars) else ()


def sidecar_ending(file: SourceFile, ending: str) -> SourceFile | None:
    return next(
        (sidecar for sidecar in sidecars_of(file) if sidecar.name.lower().endswith(ending)), None
    )
