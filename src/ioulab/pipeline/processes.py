"""Child processes that do not outlive an interrupted run."""

import contextlib
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from typing import Any

import psutil

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextlib.contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """If this process is told to end meanwhile, call `stop`, and then end with the usual status."""

    def end(number: int, frame: Any) -> None:
        raise SystemExit(128 + number)

    # A signal that is ignored, as under nohup, or that the caller handles, is left as it is.
    is_main = threading.current_thread() is threading.main_thread()
    taken = [s for s in _ENDING_SIGNALS if is_main and signal.getsignal(s) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, end)
    try:
        yield
    except (SystemExit, KeyboardInterrupt):
        stop()
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def descendants_of(process: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    try:
        return list(psutil.Process(process.pid).children(recursive=True))
    except psutil.NoSuchProcess:
        return []


def signal_all(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def stop_with_descendants(process: "subprocess.Popen[bytes]", seconds: float = 5) -> None:
    """Ask them all to end, and kill those that have not after some seconds."""
    descendants = descendants_of(process)
    process.terminate()
    signal_all(descendants, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
        psutil.wait_procs([p for p in descendants if _is_alive(p)], seconds)
    process.kill()
    signal_all(descendants, signal.SIGKILL)
    process.wait()


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False
