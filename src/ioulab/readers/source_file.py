"""One input file, wherever it is kept."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Protocol

from ioulab.errors import InputError, Problem, input_error
from ioulab.limits import MAX_FILE_BYTES

_OUT_OF_RESOURCES = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM}


@contextmanager
def reading(subject: object, kind: str = "") -> Iterator[None]:
    """Turn any exception of a file system or a format's library into an error about `subject`.

    On damaged input these libraries raise nearly every kind of exception.
    """
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise input_error(subject, "does not exist", "check the path.") from error
    except PermissionError as error:
        raise input_error(
            subject, "may not be read", "check its permissions, or the credentials in use."
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _OUT_OF_RESOURCES:
            raise
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        if kind:
            cause, remedy = f"is not a readable {kind}", "it may be cut short or damaged"
        else:
            cause, remedy = "cannot be read", "check that it can be reached and is whole"
        raise input_error(
            subject, f"{cause} ({detail})", f"{remedy}; write or copy it again."
        ) from error


class Entry(Protocol):
    """A file that is known by name. The client lists entries, and the workers examine them."""

    @property
    def name(self) -> str: ...

    @property
    def is_store(self) -> bool: ...

    def examine(self) -> "SourceFile":
        """The file as it is now, with its size and stamp. `str` gives its location."""


class LocalEntry:
    """A name in a local folder. There may be millions, so it holds nothing else."""

    __slots__ = ("folder", "name")
    is_store = False

    def __init__(self, folder: str, name: str) -> None:
        self.folder, self.name = folder, name

    def __str__(self) -> str:
        return self.folder + self.name

    def examine(self) -> "SourceFile":
        path = str(self)
        try:
            return local_file(self.name, path, os.stat(path))  # noqa: PTH116 (pathlib is slow)
        except OSError:  # a broken link or a removed file, as reading it will say
            return SourceFile(self.name, path, 0, 0.0, "broken")


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file on this machine. Subclasses are kept in archives and object stores."""

    name: str  # the POSIX path below the folder or archive that was listed
    location: str
    size: int
    modified: float
    stamp: str  # changes whenever the content may have
    is_store: bool = False  # a Zarr store: a folder that is listed as one file

    def __str__(self) -> str:
        return self.location

    def examine(self) -> "SourceFile":
        return self

    def open(self) -> IO[bytes]:
        """A seekable binary stream, which the caller closes."""
        with reading(self):
            return self._open()

    def read_bytes(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise input_error(
                self,
                f"holds {self.size:,} bytes, over the limit of {MAX_FILE_BYTES:,} for one piece",
                "save it as tiled TIFF or Zarr, which are read in windows.",
            )
        with reading(self), self._open() as stream:
            return stream.read()

    def _open(self) -> IO[bytes]:
        if self.size == 0 and not stat.S_ISREG(Path(self.location).stat().st_mode):
            raise OSError("not a regular file")  # opening a pipe would wait for ever
        return open(self.location, "rb")  # noqa: PTH123 (pathlib is slow for 100,000 files)


@dataclass(frozen=True, slots=True)
class _SmallFile(SourceFile):
    """Read in three system calls, where a stream takes nine and gives up the GIL for each."""

    def read_bytes(self) -> bytes:
        with suppress(OSError):
            descriptor = os.open(self.location, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                data = os.read(descriptor, self.size + 1)
            finally:
                os.close(descriptor)
            if len(data) == self.size:
                return data
        return SourceFile.read_bytes(self)  # it has changed, or failed; this path says why


def local_file(name: str, path: str, status: os.stat_result) -> SourceFile:
    stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"
    kind = _SmallFile if 0 < status.st_size < 2**20 else SourceFile
    return kind(name, path, status.st_size, status.st_mtime, stamp)


@dataclass(frozen=True, slots=True)
class FetchedFile(SourceFile):
    """A file whose content is already in memory."""

    data: bytes = field(kw_only=True, repr=False)

    def read_bytes(self) -> bytes:
        return self.data

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self.data)


@dataclass(frozen=True, slots=True)
class RefusedFile(SourceFile):
    """A file found faulty while listing. It raises when read, so faults are reported together."""

    problem: Problem = field(kw_only=True)

    def _open(self) -> IO[bytes]:
        raise InputError(self.problem)


def refused(file: SourceFile, problem: Problem) -> RefusedFile:
    """A stand-in that raises `problem` when read. Its stamp matches no stored mask's."""
    return RefusedFile(file.name, file.location, 0, file.modified, problem.cause, problem=problem)
