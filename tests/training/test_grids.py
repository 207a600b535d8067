"""An accumulator pairs arrays with coordinates as `evaluate` does: by place, not by position."""

import numpy as np
import pytest
import xarray

import ioulab

LABELS = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 0]])
TRUTH = xarray.DataArray(LABELS, {"y": [25.0, 15.0, 5.0], "x": [5.0, 15.0, 25.0]}, ("y", "x"))


@pytest.mark.parametrize(
    "prediction",
    [TRUTH.sortby("y"), TRUTH.assign_coords(x=TRUTH.x + 10)],
    ids=["upside down", "shifted"],
)
def test_a_prediction_off_the_grid_is_refused(prediction):
    with pytest.raises(ioulab.InputError, match="off the grid"):
        ioulab.Accumulator(classes=2).update(TRUTH, prediction)


@pytest.mark.parametrize("prediction", [TRUTH.copy(), LABELS], ids=["same grid", "no grid"])
def test_a_prediction_on_the_grid_is_scored(prediction):
    accumulator = ioulab.Accumulator(classes=2)
    accumulator.update(TRUTH, prediction)
    assert accumulator.scores()["dataset"] == 1


@pytest.mark.parametrize("setting", [{"align": "truth"}, {"block_size": 8}, {"error_raster": True}])
def test_the_settings_of_maps_are_refused_and_not_ignored(setting):
    with pytest.raises(ioulab.InputError, match="does not apply batch by batch"):
        ioulab.Accumulator(classes=2, **setting)
