"""Faults that users of other evaluators have reported, each on its smallest input."""

import numpy as np
import pytest

import ioulab
from ioulab.api.explain import open_results
from ioulab.api.matrix import evaluate_matrices
from ioulab.config.classes import ClassSettings
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import Runs
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import VOID, build_label_space

approx = pytest.approx


def evaluate(truths, predictions, dtype=np.uint8, **settings):
    """The one model's results, and the warnings."""
    sides = ([np.array([image], dtype) for image in side] for side in (truths, predictions))
    results = ioulab.evaluate(*sides, uncertainty={"resamples": 0}, **settings)
    own = results.document["models"]["prediction"]
    return own | own["scores"], " ".join(results.warnings)


def test_voiding_the_background_and_leaving_it_out_of_the_mean_are_two_settings():
    voided, warnings = evaluate([[0, 1]], [[1, 1]], classes=2, ignore=0)
    assert voided["dataset"] == 1
    assert "false positives" in warnings
    excluded, warnings = evaluate([[0, 1]], [[1, 1]], classes=2, exclude=0)
    assert excluded["dataset"] == 0.5
    assert "false positives" not in warnings


def test_a_tool_with_no_ignore_label_sees_the_void_removed():
    own, _ = evaluate([[0, 1, 255]], [[0, 1, 0]], classes=2, ignore=255)
    assert own["dataset"] == own["torchmetrics-meaniou"] == 1
    assert own["details"]["ignored_share"] == approx(1 / 3)


def test_reducing_zero_and_mapping_make_one_lookup():
    space = build_label_space(ClassSettings(classes=2, truth_map=["reduce-zero", {0: 1, 1: 0}]))
    assert space.truth.classes([0, 1, 2]).tolist() == [VOID, 1, 0]
    confused = build_label_space(ClassSettings(classes=2, truth_map="reduce-zero", ignore=0))
    assert "already makes the truth's 0 void" in confused.warnings[0]


def test_a_map_neither_cascades_nor_alters_the_callers_array():
    truth = np.array([[0, 1]])
    results = ioulab.evaluate(truth, np.array([[1, 0]]), classes=2, truth_map={0: 1, 1: 0})
    assert results.scores["prediction"]["dataset"] == 1
    assert truth.tolist() == [[0, 1]]


def test_train_ids_against_label_ids_are_flagged_until_declared():
    own, warnings = evaluate([[23]], [[10]], classes="cityscapes")
    assert own["dataset"] == 0
    assert "train ids" in warnings
    own, warnings = evaluate([[23]], [[10]], classes="cityscapes", prediction_map="train-ids")
    assert own["dataset"] == 1
    assert "train ids" not in warnings


def test_the_joint_index_of_bytes_does_not_overflow():
    own, _ = evaluate([[16]], [[16]], classes=17)
    assert own["details"]["confusion"] == {"truth": [16], "prediction": [16], "count": [1]}


@pytest.mark.parametrize("shapes", [[(4097, 4097)], [(2**15, 2**15)] * 2, [(2**20, 2**20 + 1)] * 3])
def test_counts_stay_exact_past_float32_and_int32(shapes):
    masks = [Runs.filled(shape, 1) for shape in shapes]
    tables = {"pairs": SampleTable.of([count_pairs(mask, mask) for mask in masks])}
    ids, space = list(map(str, range(len(masks)))), build_label_space(ClassSettings(classes=2))
    scorer = LabelMapScorer(ids, ids, space, tables)
    assert scorer.details()["truth_pixels"] == [0, sum(mask.size for mask in masks)]
    assert scorer.scores()["dataset"].value == 1


def test_an_absent_class_is_left_out_unless_a_named_convention_says_otherwise():
    own, warnings = evaluate([[0, 1]], [[0, 1]], classes=3)
    assert own["per_class"]["dataset"] == [1, 1, None]
    assert [own[name] for name in ("dataset", "ade20k", "smp-macro", "voc")] == [1, 2 / 3, 1, None]
    assert "neither the truth nor the predictions: class 2" in warnings


def test_a_class_that_is_only_predicted_shows_whether_it_entered_the_mean():
    own, warnings = evaluate([[0, 0]], [[0, 1]], classes=2)
    assert (own["dataset"], own["detectron2"], own["monai"]) == (0.25, 0.5, 0.5)
    assert own["per_class"]["dataset"] == [0.5, 0]
    assert own["per_class"]["detectron2"] == [0.5, None]
    assert "never in the truth: class 1" in warnings


TWO_IMAGES = np.array([[[1, 0, 0]], [[1, 1, 1]]]), np.array([[[1, 0, 0]], [[0, 0, 0]]])


def test_pooled_and_per_image_scores_have_names_of_their_own():
    scores = ioulab.evaluate(*TWO_IMAGES, binary=True).scores["prediction"]
    assert (scores["foreground-dataset"], scores["foreground-per-image"]) == (0.25, 0.5)
    assert (scores["dataset"], scores["micro"]) == approx((0.325, 1 / 3))


def test_scores_do_not_move_with_the_batch_size():
    together, apart = ioulab.Accumulator(binary=True), ioulab.Accumulator(binary=True)
    together.update(*TWO_IMAGES)
    for truth, prediction in zip(*TWO_IMAGES, strict=True):
        apart.update(truth[None], prediction[None])
    assert (
        together.results().scores
        == apart.results().scores
        == ioulab.evaluate(*TWO_IMAGES, binary=True).scores
    )


def test_explain_finds_what_a_paper_did_with_clutter(tmp_path):
    names = ["impervious", "building", "low vegetation", "tree", "car", "clutter"]
    # Each class has a union of 10,000 and errs only towards a value that is void.
    hits = np.array([8731, 9370, 7631, 7966, 9217, 3920])
    matrix = np.zeros((7, 7), int)
    matrix[range(6), range(6)], matrix[:6, 6] = hits, 10_000 - hits
    np.save(tmp_path / "potsdam.npy", matrix)
    evaluate_matrices(tmp_path / "potsdam.npy", classes=names, ignore=6, out=tmp_path)
    explainer = open_results(tmp_path)
    assert "dataset" in explainer.search("78.06")["potsdam"].named
    without = explainer.search("85.83")["potsdam"]
    assert not without.named
    assert without.variations[0].changes == {"exclude": ("clutter",)}


@pytest.mark.parametrize("step", [1, -1])
def test_a_samples_dice_is_its_own_and_no_running_total(step):
    truths, predictions = np.array([[[0, 1]], [[0, 1]]]), np.array([[[0, 1]], [[1, 0]]])
    results = ioulab.evaluate(truths, predictions[::step], classes=2)
    assert results.per_sample["prediction"]["dice-per-image"].tolist() == [1, 0][::step]
