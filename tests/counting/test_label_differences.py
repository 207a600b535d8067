import numpy as np
import pytest
from scipy import ndimage

import ioulab
from ioulab.counting.encode import encode
from ioulab.counting.label_differences import label_differences
from tests.counting.label_maps import blocky
from tests.parity.cases import patchworks
from tests.parity.recorded import RECORDS, figures_of


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (23, 31)])
@pytest.mark.parametrize("width", [1, 2, 3, 6, 50])
def test_differences_equal_those_from_a_minimum_filter(shape, width):
    mask = blocky(np.random.default_rng(width), shape, [0, 1, 2, 5]).astype(np.int32)
    expected = mask - ndimage.minimum_filter(mask, 2 * width + 1, mode="constant")
    assert np.array_equal(label_differences(encode(mask), width).dense(), np.pad(expected, 1))


def test_an_image_in_tiles_scores_as_a_whole_one(monkeypatch):
    monkeypatch.setattr("ioulab.counting.tiles.TILE_PIXELS", 8 * 110)
    monkeypatch.setattr("ioulab.tasks.label_maps.counting.RUNS_PER_PIECE", 1)
    case = patchworks()["patchwork of 19"]
    settings = {"classes": 19, "ignore": 255, "uncertainty": {"resamples": 0}}
    settings["boundary"] = {"detectron2": True}
    ours = figures_of(ioulab.evaluate(list(case.truth), list(case.prediction), **settings))
    theirs = RECORDS["source_masks"]["scores"]["patchwork of 19"]
    assert ours["detectron2-boundary"] == pytest.approx(theirs["detectron2-boundary"], abs=1e-8)
