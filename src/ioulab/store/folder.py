"""Whole-file reads and atomic writes, on disk or in an object store."""

import contextlib
import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ioulab.config.base import is_url
from ioulab.object_store import reaching

TEMPORARY_SUFFIX = ".partial"
# What the various object stores call the version of an object.
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "created")


def read_file(location: str) -> bytes | None:
    """The content of a file, or None if there is no such file."""
    try:
        if is_url(location):
            with reaching(location) as (filesystem, path):
                return bytes(filesystem.cat_file(path))
        return Path(location).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def write_file(location: str | Path, content: bytes | str | Iterable[bytes]) -> None:
    """Replace a file in one step: whatever happens, readers see the old content or the new."""
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")
    pieces = [content] if isinstance(content, bytes) else content
    if is_url(str(location)):
        _upload(str(location), b"".join(pieces))
        return
    path = Path(location)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(temporary_name())
    try:
        with temporary.open("wb") as stream:
            stream.writelines(pieces)
        temporary.replace(path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _upload(location: str, content: bytes) -> None:
    try:
        with reaching(location) as (filesystem, path):
            filesystem.pipe_file(path, content)
    except FileNotFoundError:  # unlike a bucket, this service has real folders
        with reaching(location) as (filesystem, path):
            filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
            filesystem.pipe_file(path, content)


def list_names(location: str) -> list[str]:
    """The names directly inside a folder, which need not exist."""
    try:
        if is_url(location):
            with reaching(location) as (filesystem, folder):
                paths = filesystem.ls(folder, detail=False)
            return sorted(path.rstrip("/").rpartition("/")[2] for path in paths)
        return sorted(entry.name for entry in os.scandir(location))
    except FileNotFoundError:
        return []


class FileFacts(NamedTuple):
    size: int
    stamp: str  # changes whenever the content may have changed


def files_below(root: str) -> Iterator[tuple[str, FileFacts]]:
    """Each file by its relative path. Links are skipped, since ioulab makes none in a store."""
    if is_url(root):
        with reaching(root) as (filesystem, folder):
            objects = filesystem.find(folder, detail=True)
        for key, details in objects.items():
            version = next((details[name] for name in _VERSION_KEYS if details.get(name)), "")
            yield key[len(folder) + 1 :], FileFacts(details["size"], f"{details['size']} {version}")
        return
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # another job's temporary file
                if not stat.S_ISLNK((status := path.lstat()).st_mode):
                    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                    yield path.relative_to(root).as_posix(), FileFacts(status.st_size, stamp)


def remove_file(location: str) -> None:
    """Remove a file, if it is there."""
    if is_url(location):
        with contextlib.suppress(FileNotFoundError), reaching(location) as (filesystem, path):
            filesystem.rm_file(path)
    else:
        Path(location).unlink(missing_ok=True)


def exists(location: str) -> bool:
    """Whether there is a file or a folder at a location."""
    if not is_url(location):
        return Path(location).exists()
    # The file system's own `exists` would take a refusal for absence.
    with contextlib.suppress(FileNotFoundError), reaching(location) as (filesystem, path):
        return bool(filesystem.info(path))
    return False


def temporary_name() -> str:
    """A new name for a file that only an interrupted run leaves behind."""
    return f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
