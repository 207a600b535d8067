from functools import partial

import numpy as np
import pytest
import torch

from ioulab import geometry
from ioulab.errors import InputError
from ioulab.losses import ciou_loss, diou_loss, giou_loss, iou_loss
from tests.losses.derivatives import autograd, finite_differences

LOSSES = [iou_loss, giou_loss, diou_loss, ciou_loss]


def random_pair(dimensions=2):
    """Valid in every format. Some pairs overlap, some are nested and some are apart."""
    boxes = np.random.default_rng(0).random((2, 30, 2 * dimensions)) * 3
    boxes[..., dimensions:] = boxes[..., :dimensions] + 0.2 + boxes[..., dimensions:]
    return boxes


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_one_minus_its_score(loss):
    prediction, truth = random_pair()
    expected = 1 - getattr(geometry, "box_" + loss.__name__.removesuffix("_loss"))(
        prediction, truth
    )
    assert loss(prediction, truth, reduction="none") == pytest.approx(expected)
    assert loss(prediction, truth, reduction="sum") == pytest.approx(expected.sum())
    assert loss(prediction, truth) == pytest.approx(expected.mean())
    assert loss(prediction[:, [2, 1, 0, 3]], truth) == pytest.approx(expected.mean())


@pytest.mark.parametrize("loss", LOSSES[:3])
@pytest.mark.parametrize(("box_format", "dimensions"), [("xyxy", 2), ("xywh", 3), ("cxcywh", 2)])
def test_gradients_equal_finite_differences(loss, box_format, dimensions):
    prediction, truth = random_pair(dimensions)
    prediction[::4, -1] *= -0.3  # crossed corners
    function = partial(loss, truth=truth, box_format=box_format)
    expected = pytest.approx(finite_differences(function, prediction), abs=1e-8)
    assert function(prediction, return_gradient=True)[1] == expected
    assert autograd(function, prediction) == expected


def test_the_ciou_gradient_holds_alpha_constant():
    prediction, truth = random_pair()

    def aspect_penalty(boxes):
        angles = [np.arctan((b[:, 2] - b[:, 0]) / (b[:, 3] - b[:, 1])) for b in (boxes, truth)]
        return 4 / np.pi**2 * (angles[0] - angles[1]) ** 2

    v = aspect_penalty(prediction)
    alpha = v / (1 - geometry.box_iou(prediction, truth) + v)
    expected = finite_differences(
        lambda boxes: diou_loss(boxes, truth) + np.mean(alpha * aspect_penalty(boxes)), prediction
    )
    assert ciou_loss(prediction, truth, return_gradient=True)[1] == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", LOSSES)
def test_both_gradients_agree_and_are_finite_at_ties_and_without_area(loss):
    prediction, truth = np.random.default_rng(1).integers(0, 3, (2, 500, 4)).astype(float)
    function = partial(loss, truth=truth, box_format="xywh", reduction="sum")
    gradient = function(prediction, return_gradient=True)[1]
    assert np.isfinite(gradient).all()
    np.testing.assert_allclose(autograd(function, prediction), gradient, atol=1e-12)


@pytest.mark.parametrize("loss", [iou_loss, giou_loss, diou_loss])
@pytest.mark.parametrize(
    ("prediction", "steps"),
    [([0, 0.5, 2, 1], (-1e-7, 1e-7)), ([-1, 0.5, 0, 1], (1e-7,)), ([0.5, 0.5, 0.5, 1], (1e-7,))],
    ids=["shared edge", "touching", "no width"],
)
def test_the_choice_of_slope_at_a_kink_of_the_right_edge(loss, prediction, steps):
    prediction, truth = np.array(prediction), [0, 0, 2, 2]
    value, gradient = loss(prediction, truth, return_gradient=True)
    slopes = [(loss(prediction + np.eye(4)[2] * step, truth) - value) / step for step in steps]
    assert gradient[2] == pytest.approx(np.mean(slopes), abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_perfect_box_and_an_empty_batch_cost_nothing(loss):
    truth = random_pair()[1]
    value, gradient = loss(truth, truth, return_gradient=True)
    assert value == pytest.approx(0) and gradient == pytest.approx(0, abs=1e-12)
    nothing = torch.zeros((0, 4), requires_grad=True)
    assert loss(nothing, nothing).item() == 0 and loss(nothing, nothing).requires_grad


@pytest.mark.parametrize("loss", LOSSES)
def test_a_diverged_prediction_shows_in_the_loss(loss):
    assert np.isnan(loss([0, 0, np.nan, 1], [0, 0, 1, 1]))


def test_half_precision_is_widened_before_areas_overflow():
    prediction = torch.tensor([0, 0, 1000, 1000], dtype=torch.float16)
    value = giou_loss(prediction, np.array([0, 0, 1000, 500]))
    assert (value.dtype, value.item()) == (torch.float32, 0.5)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ([[5, 5, 2, 2]], {}, "negative when read as xyxy"),
        (np.ones((2, 1, 4)), {}, "one true box"),
        ([[0, 0, 1, 1]], {"reduction": "average"}, "mean, sum, none"),
    ],
)
def test_bad_input_is_refused(truth, options, message):
    with pytest.raises(InputError, match=message):
        iou_loss(np.ones((2, 4)), truth, **options)
