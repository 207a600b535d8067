"""Listing the files of a folder, an archive or a bucket."""

import hashlib
import operator
import os
import posixpath
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ioulab.config.base import is_url
from ioulab.errors import input_error
from ioulab.limits import MAX_FOLDER_DEPTH
from ioulab.readers.archives import ARCHIVE_EXTENSIONS, ArchiveMember, list_members
from ioulab.readers.remote_files import list_remotely
from ioulab.readers.source_file import (
    Entry,
    LocalEntry,
    SourceFile,
    local_file,
    reading,
)

__all__ = [
    "SourceFile",
    "describe_contents",
    "list_entries",
    "list_files",
    "one_file",
    "split_extension",
]

_STORE_MARKERS = frozenset({"zarr.json", ".zarray", ".zgroup"})
# Some converters write a label file named just .txt, which the user should hear of.
_NOT_HIDDEN = frozenset({".zarray", ".zgroup", ".zattrs", ".txt"})
_JUNK = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found"})
_JUNK_INITIALS = frozenset(".~").union(*({name[0], name[0].upper()} for name in _JUNK))


def list_files(location: str | os.PathLike[str], extensions: Collection[str]) -> list[SourceFile]:
    """As `list_entries`, with each file's size and stamp."""
    return [entry.examine() for entry in list_entries(location, extensions)]


def list_entries(location: str | os.PathLike[str], extensions: Collection[str]) -> list[Entry]:
    """The files at a location that have one of these lower-case extensions, sorted by name.

    A single file is listed whatever its name. Hidden files and system files such as Thumbs.db
    are left out, and so is the one folder that holds the whole of an archive. A Zarr store is
    one file, listed if ".zarr" is among the extensions.
    """
    endings = tuple(extensions)
    found = _files_at(os.fspath(location), tuple(e for e in endings if e not in ("", ".zarr")))
    if isinstance(found, SourceFile):
        return [found]
    files = [
        file
        for file in found
        if (".zarr" in endings if file.is_store else file.name.lower().endswith(endings))
    ]
    return sorted(files, key=operator.attrgetter("name"))


def one_file(location: str | os.PathLike[str]) -> SourceFile:
    """The file at exactly this location."""
    found = _files_at(os.fspath(location))
    if not isinstance(found, SourceFile):
        raise input_error(location, "is a folder or an archive", "give one file.")
    return found


def describe_contents(location: str) -> str:
    """What a location does hold, for a message that says what it lacks."""
    found = _files_at(location)
    files = [found] if isinstance(found, SourceFile) else found
    kinds = Counter(split_extension(file.name)[1].lower() or "nameless type" for file in files)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(5))
    return f"it holds only {listed}" if files else "it is empty"


def split_extension(name: str) -> tuple[str, str]:
    """A name without and with only its extension; .nii.gz and .ome.tif count as one."""
    stem, dot, ending = name.rpartition(".")
    if not dot or "/" in ending or stem[-1:] in "./":  # the rare cases; splitext is slow
        stem, dot, ending = *posixpath.splitext(name), ""
    extension = dot + ending
    if stem[-4:].lower() in (".nii", ".ome", ".tar"):
        return stem[:-4], stem[-4:] + extension
    return stem, extension


def _files_at(location: str, file_endings: tuple[str, ...] = ()) -> SourceFile | list[Entry]:
    with reading(location):
        found = (
            list_remotely(location) if is_url(location) else _look_locally(location, file_endings)
        )
    if found is None:
        return _inside_archive(location)
    if isinstance(found, list):
        return _tidied(found, posixpath.basename(location))
    if not found.name.lower().endswith(ARCHIVE_EXTENSIONS):
        return found
    files = _tidied(list_members(found), split_extension(found.name)[0])
    if isinstance(files, list) and len({file.name.partition("/")[0] for file in files}) == 1:
        return [replace(file.examine(), name=file.name.split("/", 1)[-1]) for file in files]
    return files


def _inside_archive(location: str) -> SourceFile | list[Entry]:
    """The file or folder that a path such as submission.zip/masks names."""
    parts = location.split("/")
    for end, part in enumerate(parts[:-1], 1):
        if not part.lower().endswith(ARCHIVE_EXTENSIONS):
            continue
        outer, inner = "/".join(parts[:end]), "/".join(parts[end:])
        with reading(outer):
            archive = list_remotely(outer) if is_url(outer) else _look_locally(outer)
        members = list_members(archive) if isinstance(archive, SourceFile) else []
        if exact := [m for m in members if m.name == inner]:
            return replace(exact[0], name=parts[-1])
        if below := [m for m in members if m.name.startswith(inner + "/")]:
            return _tidied([replace(m, name=m.name[len(inner) + 1 :]) for m in below], parts[-1])
    raise input_error(location, "does not exist", "check the path.")


def _look_locally(
    location: str, file_endings: tuple[str, ...] = ()
) -> SourceFile | list[Entry] | None:
    try:
        status = Path(location).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return list(
            _walk(location.rstrip("/") + "/", "", ((status.st_dev, status.st_ino),), file_endings)
        )
    return local_file(Path(location).name, location, status)


def _walk(
    root: str, prefix: str, ancestors: tuple[tuple[int, int], ...], file_endings: tuple[str, ...]
) -> Iterator[Entry]:
    """Only folders cost a `stat` here, since scandir already tells them from files."""
    folder = root + prefix[:-1]
    _check_depth(folder, len(ancestors) - 1)
    subfolders = []
    with reading(folder), os.scandir(folder) as scan:
        for found in scan:
            name = found.name
            # A link that is named like a wanted file is not followed, which would cost a `stat`.
            is_named_as_file = name.endswith(file_endings)
            if found.is_dir(follow_symlinks=False) or (not is_named_as_file and _is_folder(found)):
                subfolders += [] if _is_junk(name) else [(name, found.stat())]
            else:
                yield LocalEntry(root, prefix + name)
    for name, status in subfolders:
        # A link may lead back to a folder that is being walked.
        if (identity := (status.st_dev, status.st_ino)) not in ancestors or not status.st_ino:
            yield from _walk(root, f"{prefix}{name}/", (*ancestors, identity), file_endings)


def _is_folder(found: os.DirEntry[str]) -> bool:
    try:
        return found.is_dir()
    except OSError:  # a link that leads nowhere is listed, so that reading it says so
        return False


def _is_junk(part: str) -> bool:
    hidden = part.startswith((".", "~$")) and part not in _NOT_HIDDEN
    return hidden or part.lower() in _JUNK


def _check_depth(subject: object, depth: int) -> None:
    if depth > MAX_FOLDER_DEPTH:
        raise input_error(
            subject,
            f"lies more than {MAX_FOLDER_DEPTH} folders deep, which is the limit",
            "give a folder nearer to the files.",
        )


def _tidied(files: Sequence[Entry], folder_name: str) -> SourceFile | list[Entry]:
    """The files less junk, with the parts of each Zarr store merged into one."""
    kept, roots = [], set()
    is_wanted: dict[str, bool] = {}  # by folder, since many files share one
    for file in files:
        folder, _, name = file.name.rpartition("/")
        if folder not in is_wanted:
            is_wanted[folder] = not any(map(_is_junk, folder.split("/")))
            if is_wanted[folder]:
                _check_depth(file, file.name.count("/"))
        if is_wanted[folder] and not (name[:1] in _JUNK_INITIALS and _is_junk(name)):
            kept.append(file)
            if name in _STORE_MARKERS:
                roots.add(file.name.removesuffix(name))
    if "" in roots:
        return _store(folder_name, "", kept)
    if not roots:
        return kept
    by_root: dict[str, list[Entry]] = {}
    for file in kept:
        folders = (file.name[: i + 1] for i, letter in enumerate(file.name) if letter == "/")
        by_root.setdefault(next((f for f in folders if f in roots), ""), []).append(file)
    loose = by_root.pop("", [])
    return loose + [_store(root[:-1], root, members) for root, members in by_root.items()]


def _store(name: str, root: str, entries: list[Entry]) -> SourceFile:
    parts = [entry.examine() for entry in entries]
    first = parts[0]
    tail = len(first.name) - len(root) + 1
    stamps = "\n".join(sorted(f"{part.name[len(root) :]} {part.stamp}" for part in parts))
    store = replace(
        first,
        name=name,
        location=first.location[:-tail],
        size=sum(part.size for part in parts),
        modified=max(part.modified for part in parts),
        stamp=hashlib.sha256(os.fsencode(stamps)).hexdigest()[:32],
        is_store=True,
    )
    if isinstance(store, ArchiveMember):
        return replace(store, member=store.member[:-tail])
    return store
