"""Mutual exclusion between runs. No lock outlives its holder for long."""

import contextlib
import errno
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

import filelock

logger = logging.getLogger(__name__)

# Lustre and some NFS mounts answer `flock` with one of these.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
LEASE_SECONDS = 60.0


@contextlib.contextmanager
def exclusive(folder: Path, name: str = "run") -> Iterator[list[int]]:
    """Hold a named lock on an output folder, waiting for any other holder.

    The kernel frees an `flock` when its holder dies. Where there are none, the holder keeps
    renewing a lease, which others take over once it has stood still for a minute.

    It yields the file descriptors with which a child process would share the lock.
    """
    descriptors: list[int] = []
    path = folder / ".locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        native = filelock.FileLock(path, fallback_to_soft=False, on_acquired=descriptors.append)
        lock = _acquired(native, folder)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        logger.info("%s does not support flock, so a lease is used", folder)
        lease = filelock.SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
        lock = _acquired(lease, folder)
    try:
        yield descriptors
    finally:
        lock.release()


def _acquired(lock: filelock.BaseFileLock, folder: Path) -> filelock.BaseFileLock:
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        notice = f"Waiting for another run that is using {folder}; it holds {lock.lock_file}"
        print(notice, file=sys.stderr, flush=True)
        lock.acquire()
    return lock
