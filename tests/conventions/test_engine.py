import os
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

from ioulab.config.conventions import Convention, Order
from ioulab.conventions._sums import Weights
from ioulab.conventions._tails import tail_mean
from ioulab.counting.cells import Cells
from tests.conventions.naive import VOID, naive_score
from tests.conventions.scoring import scorer_of, scores_of
from tests.support import ROOT

AXES = {
    "measure": ["iou", "iou", "dice", "recall", "precision"],
    "samples": ["all", "all", "inner", "labelled", "early", "late"],
    "pass_mark": [None, None, None, 0.4],
    "void_truth": ["drop", "drop", "background"],
    "stray_truth": ["keep", "drop", "clamp"],
    "stray_prediction": ["miss", "drop", "clamp"],
    "background": ["include", "exclude"],
    "absent": ["skip", "skip", "nan", 0, 0.25, 1],
    "predicted_only": ["zero", "skip"],
    "empty": ["skip", "skip", "nan", 0, 1],
    "nothing_left": ["nan", 0],
    "weights": ["uniform", "uniform", "truth", "supplied"],
    "union_epsilon": [0, 0, 0.5],
    "count_epsilon": [0, 0, 0.5],
    "tail": [(), (), (), (40,), (10, 50, 100)],
}


def random_images(random, classes, count, odd_values=(VOID, 9)):
    """Images of a few values each, so that classes are often absent or only predicted."""
    values = [*range(classes), *range(classes), *odd_values]
    truths = [random.choice(random.choice(values, 2), (3, 4)) for _ in range(count)]
    noise = [random.choice(random.choice(values, 2), (3, 4)) for _ in range(count)]
    share = random.choice([0, 0.4], count)
    triples = zip(truths, noise, share, strict=True)
    return truths, [np.where(random.random(t.shape) < s, n, t) for t, n, s in triples]


@pytest.mark.parametrize("order", get_args(Order))
def test_any_combination_of_axes_equals_the_naive_score(order):
    random, compared = np.random.default_rng(len(order)), 0
    for _ in range(15):
        classes = int(random.integers(2, 6))
        truths, predictions = random_images(random, classes, 8)
        groups, class_weights = (
            list(random.choice(["a", "b"], 8)),
            random.choice([0, 0.1, 3], classes),
        )
        scorer = scorer_of(
            truths, predictions, groups=groups, classes=classes, ignore=VOID,
            class_weights=class_weights.tolist(), objects=order == "instance",
        )  # fmt: skip
        for _ in range(25):
            axes = {axis: values[random.integers(len(values))] for axis, values in AXES.items()}
            if order == "instance":  # dropping a pixel would cut the naive components apart
                axes |= {"stray_prediction": "miss", "void_truth": "drop"}
            rule = Convention(order=order, **axes)
            if (score := scorer.score(rule)).not_applicable:
                continue
            expected = naive_score(truths, predictions, groups, classes, rule, class_weights)
            assert score.value == pytest.approx(expected, abs=1e-12, nan_ok=True), rule
            compared += 1
    assert compared > 60


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_weights_equal_repeating_the_samples(seed, classes):
    random = np.random.default_rng(seed)
    truths, predictions = random_images(random, classes, 12, odd_values=[VOID])
    predictions = [np.where(prediction == VOID, 0, prediction) for prediction in predictions]
    options = {"classes": classes, "ignore": VOID, "objects": True, "regions": {"all": [0, 1]}}
    weights = random.integers(0, 4, (4, 12))
    reweighted = scorer_of(truths, predictions, **options).reweighted(weights)
    assert len(reweighted) > 50
    # DAVIS's first and last frames stay those of the whole set.
    reweighted = {name: rows for name, rows in reweighted.items() if "davis" not in name}
    for row, counts in enumerate(weights):
        chosen = np.repeat(np.arange(12), counts)
        repeated = scorer_of(
            [truths[i] for i in chosen], [predictions[i] for i in chosen], **options
        )
        expected = {name: repeated.scores()[name].value for name in reweighted}
        found = {name: values[row] for name, values in reweighted.items()}
        assert found == pytest.approx(expected, abs=1e-12, nan_ok=True)


def test_a_resampled_group_counts_as_that_many_groups():
    random = np.random.default_rng(0)
    truths, predictions = random_images(random, 4, 12, odd_values=[VOID])
    group = np.repeat([0, 1, 2], 4)
    scorer = scorer_of(truths, predictions, groups=list(map(str, group)), classes=4, ignore=VOID)
    chosen = [*range(4), *range(4), *range(8, 12)]
    copies = [[side[i] for i in chosen] for side in (truths, predictions)]
    expected = scorer_of(*copies, groups=list(map(str, group)), classes=4, ignore=VOID).scores()
    for name, values in scorer.reweighted(np.array([2, 0, 1])[None, group]).items():
        assert values[0] == pytest.approx(expected[name].value, abs=1e-12, nan_ok=True), name


def test_a_fold_that_cuts_through_groups_scores_the_parts():
    truths, predictions = random_images(np.random.default_rng(1), 3, 9, odd_values=[])
    groups, fold = list("aaabbbccc"), [0, 1, 3, 8]
    part = ([side[i] for i in fold] for side in (truths, predictions))
    expected = scorer_of(*part, groups=[groups[i] for i in fold], classes=3).scores()["per-group"]
    scorer = scorer_of(truths, predictions, groups=groups, classes=3)
    weights = np.array([np.isin(range(9), fold), np.ones(9)], int)
    assert scorer.reweighted(weights)["per-group"] == pytest.approx(
        [expected.value, scorer.scores()["per-group"].value]
    )


def test_a_row_has_the_same_bits_alone_and_among_others():
    random = np.random.default_rng(2)
    truths, predictions = random_images(random, 5, 60, odd_values=[])
    scorer = scorer_of(truths, predictions, groups=list("abc" * 20), classes=5, objects=True)
    weights = np.vstack([np.ones(60, int), random.integers(0, 4, (200, 60)), np.zeros(60, int)])
    together = scorer.reweighted(weights)
    for row in (0, 77, 201):
        for name, alone in scorer.reweighted(weights[row : row + 1]).items():
            np.testing.assert_array_equal(alone[0], together[name][row], name)
    for name, values in together.items():
        np.testing.assert_array_equal(values[0], scorer.scores()[name].value, name)
    assert np.isnan(together["dataset"][201])


def test_sums_are_the_same_for_any_blas_threads_and_kernels():
    program = """
import hashlib, numpy as np
from ioulab.conventions._sums import Weights
from ioulab.counting.cells import Cells
random = np.random.default_rng(0)
cells = Cells(*np.divmod(np.arange(3000 * 20), 20), 20)
(sums,) = Weights(random.poisson(1, (300, 3000))).sums(cells, random.random(60000))
print(hashlib.sha256(sums.value.tobytes()).hexdigest())
"""
    environments = [
        {"OPENBLAS_NUM_THREADS": "1"},
        {"OPENBLAS_NUM_THREADS": "2", "OPENBLAS_CORETYPE": "Nehalem"},
    ]
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | own, cwd=ROOT)
        for own in environments
    }
    assert len(outputs) == 1


def test_sums_taken_in_blocks_of_samples_are_as_exact_as_floats(monkeypatch):
    monkeypatch.setattr("ioulab.conventions._sums._BLOCK_CELLS", 500)
    random = np.random.default_rng(3)
    values, weights = random.random((400, 6)) * 1e4, random.integers(0, 300, (50, 400))
    (sums,) = Weights(weights).sums(Cells(*np.divmod(np.arange(2400), 6), 6), values.ravel())
    np.testing.assert_allclose(sums.value, weights @ values, rtol=1e-14)


@pytest.mark.parametrize("count", [1, 7, 90, 1000])
def test_tails_equal_sorting_the_repeated_scores(count):
    random = np.random.default_rng(count)
    sample, scores = random.integers(0, 50, count), np.sort(random.random(count).round(2))
    weights = random.choice([0, 0, 1, 2, 300], (150, 50))
    for percents in ([5], [70], [90, 20], range(10, 101, 10)):
        for row, found in zip(
            weights,
            tail_mean(
                Weights(weights).by_sample, sample, scores, weights[:, sample].sum(axis=1), percents
            ),
            strict=True,
        ):
            ranked = np.sort(np.repeat(scores, row[sample])) if row[sample].any() else [0]
            tails = [np.mean(ranked[: max(1, int(q / 100 * len(ranked)))]) for q in percents]
            assert found == pytest.approx(np.mean(tails), abs=1e-12)


def test_seventy_percent_of_ninety_scores_is_sixty_two_of_them():
    scores = np.arange(90.0)
    assert (
        tail_mean(np.ones((90, 1), np.uint8), np.arange(90), scores, np.array([90]), [70])
        == scores[:62].mean()
    )


@pytest.mark.parametrize("rows", [1, 25, 200])
def test_tallies_are_the_same_in_blocks_of_any_size(monkeypatch, rows):
    random = np.random.default_rng(rows)
    truths, predictions = random.choice([0, 1, 2, 3, 255], (2, 30, 6, 6))
    # Each stray lies in one block alone, and one sample has no labelled pixel.
    truths[3, 0], predictions[12, 1], predictions[28, 2], truths[20] = 9, 7, 8, 255
    settings = {"classes": 4, "ignore": 255, "allow_strays": True, "regions": {"low": [0, 1]}}
    whole = scores_of(truths, predictions, **settings)
    monkeypatch.setattr("ioulab.conventions._counts._BLOCK_ROWS", rows)
    np.testing.assert_equal(scores_of(truths, predictions, **settings), whole)
    assert whole["sklearn-macro-default-labels"] < whole["dataset"]
