"""What MeanAveragePrecision gave, under ioulab's names. See record.py."""

import json
from pathlib import Path

import pytest

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())["scores"]

_SIZES = {"small": [0, 32**2], "medium": [32**2, 96**2], "large": [96**2, 1e10]}
_CHANGES = {
    **{f"map_{size}": {"area_range": areas} for size, areas in _SIZES.items()},
    **{f"mar_{s}": {"area_range": areas, "statistic": "recall"} for s, areas in _SIZES.items()},
    **{f"mar_{limit}": {"limit": limit, "statistic": "recall"} for limit in (1, 10, 100)},
}
# The nine figures that have no preset, as conventions of one's own.
THE_REST = {name: {"base": "torchmetrics-map", **axes} for name, axes in _CHANGES.items()}


def assert_as_recorded(figures, case):
    """torchmetrics rounds its results to float32."""
    ours = {f"map{at}": figures[f"torchmetrics-map{at.strip('_')}"] for at in ("", "_50", "_75")}
    assert ours == pytest.approx({name: RECORDED[case][name] for name in ours}, abs=1e-6)
