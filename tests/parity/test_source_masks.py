"""DAVIS's two tasks and detectron2's Boundary IoU, against what their own code printed."""

import pytest

import ioulab
from tests.parity.cases import patchworks
from tests.parity.recorded import RECORDS, figures_of
from tests.parity.shapes import videos_with_proposals

RECORDED = RECORDS["source_masks"]["scores"]
QUICK = {"uncertainty": {"resamples": 0}}


@pytest.mark.parametrize("name", patchworks())
def test_detectron2s_boundary_iou(name):
    boundary = {"width": 3, "detectron2": True}
    case = patchworks()[name]
    sides = list(case.truth), list(case.prediction)
    ours = figures_of(
        ioulab.evaluate(
            *sides, classes=case.classes, ignore=case.ignore, boundary=boundary, **QUICK
        )
    )
    assert {n: ours[n] for n in RECORDED[name]} == pytest.approx(RECORDED[name], abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_both_tasks_of_davis(seed):
    videos = videos_with_proposals(seed)
    truths, tracked, proposed = (
        {f"{name}/{at}": mask for name, sides in videos.items() for at, mask in enumerate(sides[i])}
        for i in range(3)
    )
    # The tool does not open the predictions of the first and the last frame.
    ends = {f"{name}/{at}" for name, sides in videos.items() for at in (0, len(sides[0]) - 1)}
    inner = {frame: mask for frame, mask in tracked.items() if seed % 2 or frame not in ends}
    settings = {"classes": 6, "ignore": 255, "surface": True, "missing": "skip"}
    semi = figures_of(ioulab.evaluate(truths, inner, **settings, **QUICK))
    free = figures_of(ioulab.evaluate(truths, proposed, proposals=True, **QUICK))
    theirs = RECORDED[f"videos {seed}"]
    ours = {name: (free if "unsupervised" in name else semi)[name] for name in theirs}
    assert ours == pytest.approx(theirs, abs=1e-8)
