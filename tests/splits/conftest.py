import pytest

from ioulab.splits import _anneal, _wdes


@pytest.fixture
def short_searches(monkeypatch):
    """What must hold of any result holds however soon the search ends."""
    monkeypatch.setattr(_wdes, "GENERATIONS", 2)
    monkeypatch.setattr(_anneal, "_WORK", 1)
