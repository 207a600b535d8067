"""Members of zip and tar archives, read in any order by any thread or process.

No member is ever written out under its name, so a name such as ../../x can do no harm.
"""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import posixpath
import tarfile
import tempfile
import threading
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, Any

from ioulab.errors import input_error
from ioulab.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_MEMBERS
from ioulab.readers.remote_files import RangedStream, RemoteFile
from ioulab.readers.source_file import SourceFile, reading

ARCHIVE_EXTENSIONS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_BLOCK = 2**20
# Workers keep this many archives open. One chunk of work uses a truth and a model or two.
_OPEN_ARCHIVES = 32
_opening = threading.Lock()


@dataclass(frozen=True, slots=True)
class ArchiveMember(SourceFile):
    archive: SourceFile = field(kw_only=True)
    member: str = field(kw_only=True)  # its full, normalised path in the archive

    def _open(self) -> IO[bytes]:
        return _opened(self.archive).open(self.member)


def list_members(archive: SourceFile) -> list[ArchiveMember]:
    return [
        ArchiveMember(
            name,
            f"{archive.location}/{name}",
            size,
            archive.modified,
            stamp,
            archive=archive,
            member=name,
        )
        for name, size, stamp in _opened(archive).listing()
    ]


def _opened(archive: SourceFile) -> "_Zip | _Tar":
    with _opening:
        # A forked worker must not share the position of its parent's open file.
        return _open_once(archive, os.getpid())


@lru_cache(_OPEN_ARCHIVES)
def _open_once(archive: SourceFile, _process: int) -> "_Zip | _Tar":
    if isinstance(archive, RemoteFile):
        head = archive.read_range(0, min(8, archive.size))
    else:
        with archive.open() as stream, reading(archive):
            head = stream.read(8)
    with reading(archive, "zip or tar archive"):
        return _Zip(archive) if head.startswith(b"PK") else _Tar(archive, head)


class _Index:
    """An open archive's members by name, checked against the limits as they are added."""

    def __init__(self, archive: SourceFile, stream: IO[bytes]) -> None:
        self._stream = stream
        self._archive = archive
        self._members: dict[str, Any] = {}
        self._bytes = 0

    def __del__(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()

    def _add(self, name: str, size: int, member: Any) -> None:
        self._bytes += size
        _check_expansion(self._archive, self._bytes, len(self._members) + 1)
        self._members[_normalised(name)] = member


def _normalised(name: str) -> str:
    # Some Windows tools separate folders with backslashes.
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")


def _check_expansion(archive: SourceFile, size: int, members: int = 0) -> None:
    if size > MAX_ARCHIVE_BYTES or members > MAX_ARCHIVE_MEMBERS:
        raise input_error(
            archive,
            f"expands past the limit of {MAX_ARCHIVE_BYTES // 2**30} GiB "
            f"or {MAX_ARCHIVE_MEMBERS:,} members",
            "if you trust it, unpack it and give the folder.",
        )


class _Zip(_Index):
    def __init__(self, archive: SourceFile) -> None:
        stream: Any = RangedStream(archive) if isinstance(archive, RemoteFile) else archive.open()
        super().__init__(archive, stream)
        try:  # macOS and Info-ZIP write UTF-8 names without saying so
            self._zip = zipfile.ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            self._zip = zipfile.ZipFile(stream)
        if isinstance(stream, RangedStream):
            stream.member_starts = sorted(info.header_offset for info in self._zip.infolist())
        for info in self._zip.infolist():
            name = info.filename
            if name.endswith(("/", "\\")):
                continue
            if info.flag_bits & 1:
                raise input_error(archive, "is encrypted", "unpack it and give the folder.")
            if _normalised(name) in self._members:
                raise input_error(
                    archive, f"holds {name} twice", "pack it again with one file of each name."
                )
            self._add(name, info.file_size, info)

    def listing(self) -> list[tuple[str, int, str]]:
        # The checksum is in the stamp, so only a replaced archive's changed members are reread.
        return [
            (name, info.file_size, f"{info.file_size}-{info.compress_size}-{info.CRC:08x}")
            for name, info in self._members.items()
        ]

    def open(self, name: str) -> IO[bytes]:
        return self._zip.open(self._members[name])


class _Tar(_Index):
    """A compressed or remote tar has no cheap random access, so is copied to a nameless file."""

    def __init__(self, archive: SourceFile, head: bytes) -> None:
        self._lock = threading.Lock()
        decompress = next(
            (f for magic, f in _DECOMPRESSORS.items() if head.startswith(magic)), None
        )
        if decompress is None and not isinstance(archive, RemoteFile):
            super().__init__(archive, archive.open())
            self._scan(self._stream, "r:")
            return
        super().__init__(archive, tempfile.TemporaryFile())  # noqa: SIM115 (closed with the index)
        with archive.open() as packed, (decompress or contextlib.nullcontext)(packed) as plain:
            copying = _Copying(archive, plain, self._stream)
            self._scan(copying, "r|")
            while copying.read(_BLOCK):  # the checksum comes last
                pass

    def _scan(self, stream: Any, mode: Any) -> None:
        with tarfile.open(fileobj=stream, mode=mode) as tar:
            for info in tar:
                if info.issparse():
                    raise ValueError(f"{info.name} is stored as a sparse file")
                if info.isfile():
                    self._add(info.name, info.size, (info.offset_data, info.size))
                elif info.islnk() or info.issym():
                    folder = posixpath.dirname(info.name) if info.issym() else ""
                    self._add(info.name, 0, _normalised(posixpath.join(folder, info.linkname)))
            end = tar.offset
        # tarfile takes a missing or damaged header for the end, and would drop later members.
        position = self._stream.tell()
        if self._read(end, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ValueError("it lacks its end marker")
        self._stream.seek(position)

    def _span(self, name: str) -> tuple[int, int] | None:
        """Where a member's bytes are. Links are followed one step, and only within the archive."""
        found = self._members[name]
        found = self._members.get(found) if isinstance(found, str) else found
        return found if isinstance(found, tuple) else None

    def listing(self) -> list[tuple[str, int, str]]:
        spans = ((name, self._span(name) or (0, 0)) for name in self._members)
        return [(name, size, f"{self._archive.stamp}-{start}") for name, (start, size) in spans]

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._stream.seek(start)
            return self._stream.read(size)

    def open(self, name: str) -> IO[bytes]:
        if (span := self._span(name)) is None:
            raise OSError("it is a link to no file of the archive")
        return io.BufferedReader(_Span(self._read, *span))


class _Copying:
    """A stream that keeps a copy of what is read from it."""

    def __init__(self, archive: SourceFile, stream: IO[bytes], copy: IO[bytes]) -> None:
        self._archive, self._stream, self._copy = archive, stream, copy

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._copy.write(data)
        _check_expansion(self._archive, self._copy.tell())
        return data


class _Span(io.RawIOBase):
    """A range of a file's bytes, as a seekable stream."""

    def __init__(self, read: Callable[[int, int], bytes], start: int, size: int) -> None:
        self._read, self._start, self._size, self._position = read, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, size: int) -> bytes:
        size = max(0, min(size, self._size - self._position))
        data = self._read(self._start + self._position, size)
        self._position += len(data)
        return data
