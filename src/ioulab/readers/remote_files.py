"""Files in a bucket, or at any other address that fsspec knows."""

import bisect
import contextlib
import hashlib
import io
import os
import posixpath
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

from ioulab.limits import MAX_FILE_BYTES
from ioulab.object_store import below, reaching
from ioulab.readers.source_file import Entry, SourceFile, reading

# What various services call an object's version, and the time of its last change.
_VERSION_KEYS = ("ETag", "etag", "md5Hash", "blob_id", "sha", "CRC")
_TIME_KEYS = ("LastModified", "mtime", "last_modified", "updated", "created")
_BLOCK = 2**20


@dataclass(frozen=True, slots=True)
class RemoteFile(SourceFile):
    def read_bytes(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            return SourceFile.read_bytes(self)
        return self.read_range(None, None)

    def read_range(self, start: int | None, stop: int | None) -> bytes:
        with reading(self), reaching(self.location) as (filesystem, path):
            return bytes(filesystem.cat_file(path, start=start, end=stop))

    def _open(self) -> IO[bytes]:
        with reaching(self.location) as (filesystem, path):
            stream: IO[bytes] = filesystem.open(path, "rb", block_size=_BLOCK)
        return stream


@dataclass(frozen=True, slots=True)
class _UndatedFile:
    """An `Entry` whose listing does not tell when it changes, as on a plain web server."""

    name: str
    location: str
    is_store: bool = False

    def __str__(self) -> str:
        return self.location

    def examine(self) -> SourceFile:
        with reading(self), reaching(self.location) as (filesystem, path):
            if dated := _dated(self.name, self.location, filesystem.info(path)):
                return dated
            content = filesystem.cat_file(path)
        return RemoteFile(
            self.name, self.location, len(content), 0, hashlib.sha256(content).hexdigest()
        )


def list_remotely(location: str) -> SourceFile | list[Entry] | None:
    """The one file at an address, the files below it, or None if there is nothing."""
    objects = {}
    with contextlib.suppress(FileNotFoundError), reaching(location) as (filesystem, root):
        objects = filesystem.find(root, detail=True)
    files = {
        key: details for key, details in objects.items() if details.get("type", "file") == "file"
    }
    if files and list(objects) == [root]:
        return _entry(posixpath.basename(root), location, files[root]).examine()
    prefix = f"{root}/" if files and root else ""
    names = {key: key[len(prefix) :] for key in files if key.startswith(prefix) and key[-1] != "/"}
    return [_entry(name, below(location, name), files[key]) for key, name in names.items()] or None


def _entry(name: str, location: str, details: Mapping[str, Any]) -> Entry:
    return _dated(name, location, details) or _UndatedFile(name, location)


def _dated(name: str, location: str, details: Mapping[str, Any]) -> RemoteFile | None:
    version = next(filter(None, map(details.get, _VERSION_KEYS)), None)
    time = next(filter(None, map(details.get, _TIME_KEYS)), None)
    if details.get("size") is None or not (version or time):
        return None
    modified = time.timestamp() if isinstance(time, datetime) else time
    stamp = f"{details['size']}-{version or modified}".replace('"', "")
    return RemoteFile(
        name, location, details["size"], modified if isinstance(modified, int | float) else 0, stamp
    )


class RangedStream(io.RawIOBase):
    """A remote archive of which little more is fetched than is read, in whatever order.

    A request runs to the end of the member that is being read. It runs further only while a thread
    goes on reading where it stopped, by a quarter of what that thread has read in sequence.
    """

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position = file, 0
        self.member_starts: Sequence[int] = ()  # in rising order
        self._held = threading.local()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, end = self._position, self._file.size
        stop = end if size is None or size < 0 else min(start + size, end)
        if start >= stop:
            return b""
        first, data, streak = getattr(self._held, "piece", (0, b"", 0))
        if not first <= start <= stop <= first + len(data):
            is_onward = first <= start <= first + len(data)
            kept, streak = (
                (data[start - first :], streak + start - first) if is_onward else (b"", 0)
            )
            reach = max(stop, self._end_of_member(start + min(streak // 4, 8 * _BLOCK)))
            fetched = self._file.read_range(start + len(kept), reach)
            # A server that knows no ranges sends the whole file.
            first, data = (0, fetched) if len(fetched) == end else (start, kept + fetched)
            self._held.piece = first, data, streak
        self._position = stop
        return bytes(data[start - first : stop - first])

    def _end_of_member(self, position: int) -> int:
        following = self.member_starts[(at := bisect.bisect(self.member_starts, position)) : at + 1]
        return min(*following, position + _BLOCK, self._file.size) if self.member_starts else 0
