from functools import partial

import numpy as np
import pytest
import torch
from sklearn.metrics import jaccard_score

from ioulab.counting.encode import encode
from ioulab.counting.pixiou import count_pixiou
from ioulab.errors import InputError
from ioulab.losses import (
    lovasz_hinge_loss,
    lovasz_pixiou_reconstructed_loss,
    lovasz_softmax_loss,
    soft_jaccard_loss,
)
from tests.losses.derivatives import autograd, finite_differences

PROBABILITY_LOSSES = [soft_jaccard_loss, lovasz_softmax_loss, lovasz_pixiou_reconstructed_loss]
CLASSES, VOID = 4, 255


def random_batch(seed, shape=(2, 3, 4)):
    """Class 3 is absent from the truth, and class 2 from its first image."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 1, 2, VOID], shape).astype(np.uint8)
    labels[0][labels[0] == 2] = 0
    return np.moveaxis(rng.dirichlet(np.ones(CLASSES), shape), -1, 1), labels


def one_hot(labels):
    return np.moveaxis(np.eye(CLASSES)[labels], -1, 1)


def test_worked_examples():
    labels = [[1, 0, 1, 0]]
    assert lovasz_hinge_loss([[2, 0.5, -1, -0.5]], labels) == pytest.approx(31 / 24)
    probabilities = [[[0.9, 0.6, 0.3, 0.2]]]
    value, gradient = lovasz_softmax_loss(probabilities, labels, classes=[1], return_gradient=True)
    assert value == pytest.approx(59 / 120)
    assert gradient[0, 0] == pytest.approx([-1 / 4, 1 / 6, -1 / 2, 1 / 12])
    assert soft_jaccard_loss(probabilities, labels) == pytest.approx(1 - 1.2 / 2.8)
    assert soft_jaccard_loss(probabilities, labels, smooth=1) == pytest.approx(1 - 2.2 / 3.8)


@pytest.mark.parametrize("loss", [soft_jaccard_loss, lovasz_softmax_loss])
@pytest.mark.parametrize("per_image", [False, True])
@pytest.mark.parametrize("classes", ["present", "all", [1, 3]])
def test_hard_predictions_cost_one_minus_iou(loss, per_image, classes):
    probabilities, labels = random_batch(0, (3, 4, 5))
    predicted = probabilities.argmax(axis=1)
    scores = []
    for true, guess in zip(labels, predicted, strict=True) if per_image else [(labels, predicted)]:
        true, guess = true[true != VOID], guess[true != VOID]
        chosen = {"present": np.unique(true), "all": range(CLASSES)}.get(str(classes), classes)
        scores.append(jaccard_score(true, guess, labels=chosen, average="macro", zero_division=1))
    ours = loss(one_hot(predicted), labels, per_image=per_image, classes=classes, ignore=VOID)
    assert ours == pytest.approx(1 - np.mean(scores))


def test_hinge_errors_of_zero_and_one_cost_one_minus_iou():
    labels, predicted = np.random.default_rng(1).integers(0, 2, (2, 1, 50))
    logits = np.where(labels == predicted, 2 * labels - 1, 0)
    assert lovasz_hinge_loss(logits, labels) == pytest.approx(
        1 - jaccard_score(*labels, *predicted)
    )


@pytest.mark.parametrize("shape", [(2, 6, 7), (2, 3, 4, 5)])
def test_hard_predictions_cost_one_minus_the_pipelines_pixiou(shape):
    probabilities, labels = random_batch(2, shape)
    predicted, truth = (
        probabilities.argmax(axis=1),
        np.where(labels == VOID, -1, labels.astype(int)),
    )
    missed, false = np.zeros((2, CLASSES))
    for true, guess in zip(truth, predicted, strict=True):
        rows = count_pixiou(encode(true), encode(guess))
        missed[rows["label"]] += rows["missed_distance"]
        false[rows["label"]] += rows["false_distance"]
    area = np.bincount(truth[truth >= 0])
    iou = jaccard_score(truth[truth >= 0], predicted[truth >= 0], labels=range(3), average=None)
    pixiou = (area - missed[:3]) / (area + false[:3]) + iou - 1
    ours = lovasz_pixiou_reconstructed_loss(one_hot(predicted), labels, ignore=VOID)
    assert ours == pytest.approx(1 - pixiou.mean())


def test_only_pixiou_tells_a_near_miss_from_a_far_one():
    truth, near, far = np.eye(20)[[0, 2, 19]].reshape(3, 1, 1, 20)
    assert lovasz_softmax_loss(near, truth) == lovasz_softmax_loss(far, truth) == 1
    assert (
        1
        < lovasz_pixiou_reconstructed_loss(near, truth)
        < lovasz_pixiou_reconstructed_loss(far, truth)
    )


def assert_gradients_agree(function, point):
    expected = pytest.approx(finite_differences(function, point), abs=1e-7)
    assert function(point, return_gradient=True)[1] == expected
    assert function(torch.tensor(point), return_gradient=True)[1].numpy() == expected
    assert autograd(function, point) == expected


@pytest.mark.parametrize("loss", PROBABILITY_LOSSES)
@pytest.mark.parametrize(("per_image", "classes"), [(False, "all"), (True, "present")])
def test_gradients_equal_finite_differences(loss, per_image, classes):
    probabilities, labels = random_batch(3)
    options = {"labels": labels, "per_image": per_image, "classes": classes, "ignore": VOID}
    assert_gradients_agree(partial(loss, **options), probabilities)


@pytest.mark.parametrize("per_image", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 1, 3, 4)])
def test_hinge_gradients_equal_finite_differences(per_image, shape):
    options = {"labels": random_batch(4)[1], "per_image": per_image, "ignore": [2, VOID]}
    logits = np.random.default_rng(4).normal(0, 2, shape)
    assert_gradients_agree(partial(lovasz_hinge_loss, **options), logits)


@pytest.mark.parametrize("form", ["l1", "product"])
def test_soft_labels(form):
    (probabilities, labels), soft = random_batch(5), random_batch(6)[0]
    function = partial(soft_jaccard_loss, soft_labels=form, smooth=0.5)
    assert_gradients_agree(partial(function, labels=soft), probabilities)
    hard = soft_jaccard_loss(probabilities, labels % 3, smooth=0.5)
    assert function(probabilities, one_hot(labels % 3)) == pytest.approx(hard)
    assert (function(soft, soft) == pytest.approx(0)) == (form == "l1")


@pytest.mark.parametrize("loss", [lovasz_hinge_loss, *PROBABILITY_LOSSES[1:]])
def test_lovasz_losses_are_convex_in_the_errors(loss):
    rng = np.random.default_rng(7)
    for _ in range(100):
        labels = rng.integers(0, 2, (1, 2, 4))
        points = rng.random((2, 1, 1, 2, 4))
        if loss is lovasz_hinge_loss:
            points = 6 * points - 3
        elif loss is lovasz_pixiou_reconstructed_loss:
            points = (points + rng.integers(0, 2, labels.shape)) / 2  # the distances stay fixed
        chord = np.mean([loss(point, labels) for point in points])
        assert loss(points.mean(axis=0), labels) <= chord + 1e-12


@pytest.mark.parametrize(
    ("loss", "prediction", "labels", "expected"),
    [
        # In the order of the array, the set loss of the errors goes 1/2, 2/3, 1 or 1/3, 2/3, 1.
        (lovasz_softmax_loss, [0.5, 0.5, 0.5], [1, 0, 1], [-1 / 2, 1 / 6, -1 / 3]),
        (lovasz_softmax_loss, [0.5, 0.5, 0.5], [0, 1, 1], [1 / 3, -1 / 3, -1 / 3]),
        (lovasz_softmax_loss, [1.0, 0.0, 1.0], [1, 0, 1], [-1 / 2, 1 / 6, -1 / 3]),
        (lovasz_hinge_loss, [1.0, 0.5, -1.0], [1, 1, 0], [0, -1 / 2, 0]),
        (partial(soft_jaccard_loss, soft_labels="l1"), [0.5, 0.25], [[0.5, 0.25]], [0, 0]),
        (soft_jaccard_loss, [0.0, 0.0], [0, 0], [0, 0]),
    ],
)
def test_the_choice_of_gradient_at_kinks(loss, prediction, labels, expected):
    function, prediction = partial(loss, labels=np.array([labels])), np.array([[prediction]])
    assert function(prediction, return_gradient=True)[1].ravel() == pytest.approx(expected)
    assert autograd(function, prediction).ravel() == pytest.approx(expected)


def test_an_absent_class_costs_its_highest_probability():
    probabilities, labels = random_batch(8)
    ours = lovasz_softmax_loss(probabilities, labels, classes=[3], ignore=VOID)
    assert ours == pytest.approx(probabilities[:, 3][labels != VOID].max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", [lovasz_hinge_loss, *PROBABILITY_LOSSES])
def test_a_wholly_ignored_image_costs_nothing_and_counts_in_the_mean(loss):
    prediction = np.random.default_rng(9).random((2, 1, 6))
    labels = np.array([[0, 1, 1, 0, 1, 0], [VOID] * 6])
    function = partial(loss, per_image=True, ignore=VOID)
    assert function(prediction, labels) == pytest.approx(function(prediction[:1], labels[:1]) / 2)
    assert not autograd(partial(function, labels=labels[1:]), prediction[1:]).any()
    assert function(prediction[:0], labels[:0]) == 0


@pytest.mark.parametrize("loss", [lovasz_hinge_loss, *PROBABILITY_LOSSES])
def test_a_diverged_prediction_shows_in_the_loss(loss):
    assert np.isnan(loss([[[0.5, np.nan]]], [[1, 0]]))


def test_single_precision_keeps_the_small_weights_of_a_large_image():
    pixels = 200_000
    probabilities = np.linspace(0.9, 0.1, pixels, dtype=np.float32)[None, None]
    labels = (np.arange(pixels) == 0)[None]
    gradient = lovasz_softmax_loss(probabilities, labels, return_gradient=True)[1]
    assert gradient.dtype == np.float32
    ranks = np.arange(1, pixels - 1)
    np.testing.assert_allclose(gradient[0, 0, 1:-1], 1 / (ranks * (ranks + 1)), rtol=1e-6)


@pytest.mark.parametrize("loss", PROBABILITY_LOSSES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ignore": None}, "hold 255"),
        ({"ignore": -1, "labels": torch.full((2, 3, 4), 255, dtype=torch.uint8)}, "hold 255"),
        ({"probabilities": np.full((2, CLASSES, 3, 4), 3.0)}, "softmax"),
        ({"probabilities": np.zeros((2, 3, 4))}, "class axis"),
        ({"labels": np.zeros((2, CLASSES, 3, 4))}, "class numbers"),
        ({"classes": [4]}, "0 to 3"),
        ({"classes": "some"}, "present, all"),
    ],
)
def test_bad_input_is_refused(loss, change, message):
    probabilities, labels = random_batch(0)
    with pytest.raises(InputError, match=message):
        loss(**{"probabilities": probabilities, "labels": labels, "ignore": VOID, **change})


@pytest.mark.parametrize(("logits", "labels"), [((5,), (5,)), ((1, 2, 5), (1, 5))])
def test_the_hinge_refuses_anything_but_one_logit_for_each_pixel_of_a_batch(logits, labels):
    with pytest.raises(InputError, match="one foreground logit"):
        lovasz_hinge_loss(np.zeros(logits), np.zeros(labels))
