from xml.etree import ElementTree

import numpy as np
import pytest

from ioulab import geometry, losses
from ioulab.reproduce.box_regression import (
    LOSSES,
    RATES,
    anchor_centres,
    box_sizes,
    regression_errors,
)
from ioulab.reproduce.claims import SHIPPED


@pytest.mark.parametrize("name", LOSSES)
def test_the_true_gradient_is_that_of_the_losses(name):
    centres = anchor_centres(3)
    anchors, targets = (np.tile(sizes.T, (len(centres), 1)) for sizes in box_sizes())
    boxes = np.hstack([centres.repeat(343, axis=0), anchors])
    targets = np.hstack([np.zeros_like(targets), targets])
    loss, errors = getattr(losses, f"{name}_loss"), []
    for rate in RATES[:20]:
        iou = geometry.box_iou(boxes, targets, box_format="cxcywh")[:, None]
        gradient = loss(boxes, targets, box_format="cxcywh", reduction="sum", return_gradient=True)[
            1
        ]
        boxes = boxes - rate * (2 - iou) * gradient
        errors.append(np.abs(boxes - targets).sum())
    ours = regression_errors(centres, name, authors_rule=False).sum(axis=0)
    np.testing.assert_allclose(ours[1:21], errors, rtol=1e-6)


def test_a_fiftieth_of_the_simulation_shows_the_published_curves_and_the_reversal(
    reproduce, tmp_path
):
    claim = tmp_path / "small.yaml"
    claim.write_text((SHIPPED / "diou-simulation.yaml").read_text().replace("5000", "100"))
    outcome = reproduce(claim, "--json", "--out", tmp_path, "--workers", 2).claims["small"]
    for figure in outcome["figures"]:
        assert 50 * figure["ours"] == pytest.approx(figure["published"], rel=0.02, abs=0.02e6)
    authors, true = outcome["notes"]
    assert "DIoU beats GIoU" in authors and "GIoU beats DIoU" in true
    for rule in ("authors-rule", "true-gradient"):
        assert "CIoU" in set(ElementTree.parse(tmp_path / f"small-{rule}.svg").getroot().itertext())
    assert reproduce(claim, "--json", "--workers", 1).claims["small"] == outcome
