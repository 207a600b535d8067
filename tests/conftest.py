import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.forked import start_server
from tests.support import ROOT, require

# Seeded, and with no deadline, since a kernel's first call compiles it.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SLOW_FOLDERS = {"clusters", "manual", "nightly", "pipeline", "workflow"}


def pytest_collection_modifyitems(items):
    """Each xdist process starts on an equal stretch of the list. Put slow tests first in each, so
    that none is left running alone at the end."""
    processes = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    slow = [item for item in items if item.path.parent.name in SLOW_FOLDERS]
    quick = [item for item in items if item.path.parent.name not in SLOW_FOLDERS]
    items[:] = [
        item
        for share in range(processes)
        for kind in (slow, quick)
        for item in kind[share * len(kind) // processes : (share + 1) * len(kind) // processes]
    ]


def pytest_collection_finish():
    """The libraries are imported by now, and the collector need not walk them in every test."""
    gc.freeze()
    start_server()


@pytest.fixture(scope="session")
def data():
    """The folder of real public masks, boxes and predictions."""
    folder = Path(os.environ.get("IOULAB_DATA", ROOT.parent / "shared" / "data")).resolve()
    require(folder.is_dir(), "the real data is absent; set IOULAB_DATA")
    return folder
