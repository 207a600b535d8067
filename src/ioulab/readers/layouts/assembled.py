"""What the layouts share: the listing of a source, and a sample assembled from parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.file_groups import FileGroup, GroupEntry
from ioulab.readers.raster import Mask
from ioulab.readers.source_file import Entry, SourceFile

Opener = Callable[[SourceFile, Source], Mask]


@dataclass(frozen=True)
class MaskListing:
    entries: dict[str, Entry]  # by sample id
    notes: Sequence[str] = ()  # warnings about the source as a whole


@dataclass(frozen=True, slots=True)
class Assembled(FileGroup):
    def mask(self, source: Source, open_part: Opener) -> Mask:
        raise NotImplementedError

    def _open(self) -> IO[bytes]:
        raise input_error(self, "is not a file of its own", "give one file for each sample.")


def folder_entry(
    sample_id: str, parts: Sequence[Entry], source: Source, kind: type[Assembled], **content: object
) -> GroupEntry:
    """A sample of several files. One that is the whole source pairs as a single file does."""
    location = f"{source.path}/{sample_id}" if sample_id else source.path
    return GroupEntry(sample_id or "sample", location, tuple(parts), kind, content)


def part_settings(source: Source) -> Source:
    """How each file of a sample is read. The other settings concern the sample as a whole."""
    channels = None if source.overlaps else source.channels
    geometry = "check" if source.checks_geometry else "ignore"
    whole = {"layout": "file-per-sample", "labels": None, "transpose": None}
    return source.model_copy(update={**whole, "channels": channels, "geometry": geometry})


def notes_of_parts(masks: Sequence[Mask]) -> tuple[str, ...]:
    notes = dict.fromkeys(note for mask in masks for note in mask.notes)
    return tuple(f"has a file that {note}" for note in notes)
