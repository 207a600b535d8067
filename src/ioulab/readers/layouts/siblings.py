"""Files beside a source's masks that look like masks too, but are not read."""

import re
from collections.abc import Collection, Iterator, Sequence

from ioulab.config.source import Source
from ioulab.phrases import some_names
from ioulab.readers.files import split_extension
from ioulab.readers.formats.unread import unread_by_name
from ioulab.readers.naming import PART_NUMBER, folded
from ioulab.readers.source_file import Entry

_SEPARATOR = re.compile(r"[_. -]")


def left_out_notes(
    left_out: Sequence[Entry], sample_ids: Collection[str], source: Source
) -> Iterator[str]:
    """Warn of skipped files, but not of those named for a sample, such as its photograph."""
    if not left_out:
        return
    known = {folded(sample_id.rpartition("/")[2]) for sample_id in sample_ids}
    suffix = folded(split_extension("a" + (source.suffix or ""))[0][1:])
    further = re.compile(re.escape(suffix) + PART_NUMBER.pattern)
    further_masks: list[str] = []
    unread: list[str] = []
    unrelated: list[str] = []
    for file in left_out:
        folder, _, stem = folded(split_extension(file.name)[0]).rpartition("/")
        if suffix and further.search(stem):
            further_masks.append(file.name)
        elif known.isdisjoint([*_ends_of(stem), folder.rpartition("/")[2]]):
            (unread if unread_by_name(file.name) else unrelated).append(file.name)
    if further_masks:
        yield (
            f"{_count(further_masks, source)} look like further masks of a sample, but are left "
            f"out: {some_names(further_masks)}. To merge them with the first, declare 'layout: "
            "numbered-parts' for this source."
        )
    if unread and (kind := unread_by_name(unread[0])):
        yield (
            f"{_count(unread, source)} are left out, since ioulab does not read their format: "
            f"{some_names(unread)}. The first is {kind.name}; {kind.remedy}"
        )
    if unrelated:
        yield (
            f"{_count(unrelated, source)} belong to no sample, and are left out: "
            f"{some_names(unrelated)}. If they are masks, correct their names or the source's "
            "'prefix' and 'suffix'; if they are images without a mask, they are not scored."
        )


def _ends_of(stem: str) -> Iterator[str]:
    """The stem, and all that is left of it when words are cut from one end."""
    yield stem
    for separator in _SEPARATOR.finditer(stem):
        yield stem[: separator.start()]
        yield stem[separator.end() :]


def _count(names: Sequence[str], source: Source) -> str:
    return f"{len(names):,} of the files in {source.path}"
