import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


def pytest_collection_finish():
    """The libraries are imported by now, and the collector need not walk them in every test."""
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of real public masks, boxes and predictions."""
    folder = Path(os.environ.get("IOULAB_DATA", ROOT.parent / "shared" / "data")).resolve()
    require(folder.is_dir(), "the real data is absent; set IOULAB_DATA")
    return folder
