"""Several files that are listed, stamped and read as one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ioulab.digests import digest_texts
from ioulab.readers.source_file import Entry, SourceFile


@dataclass(frozen=True, slots=True)
class FileGroup(SourceFile):
    parts: tuple[SourceFile, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, slots=True)
class GroupEntry:
    """A group whose files are known only by name, until a worker examines them."""

    name: str
    location: str
    parts: tuple[Entry, ...]
    kind: Callable[..., FileGroup]
    content: Mapping[str, Any] = field(default_factory=dict)  # further arguments for `kind`
    is_store: bool = False

    def __str__(self) -> str:
        return self.location

    def examine(self) -> SourceFile:
        parts = tuple(part.examine() for part in self.parts)
        content = repr(self.content)
        return self.kind(
            self.name,
            self.location,
            sum(part.size for part in parts) + len(content),
            max((part.modified for part in parts), default=0.0),
            digest_texts([content, *(f"{part.name} {part.stamp}" for part in parts)]),
            parts=parts,
            **self.content,
        )
