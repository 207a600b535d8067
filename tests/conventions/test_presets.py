"""Presets on inputs small enough to score on paper."""

import math

import numpy as np
import pytest

from ioulab.config.conventions import Convention, CustomConvention
from ioulab.conventions.presets import PRESETS
from ioulab.counting.runs import NO_PREDICTION
from ioulab.counting.tables import SampleTable
from ioulab.errors import InputError
from tests.conventions.scoring import scorer_of, scores_of

approx = pytest.approx


def overlapping(*images):
    """Binary truths and predictions with each (intersection, union), and some background."""
    return (
        [[0] + [1] * union for _, union in images],
        [[0] + [1] * shared + [0] * (union - shared) for shared, union in images],
    )


@pytest.mark.parametrize(
    ("images", "per_image", "pooled"),
    [([(2, 7), (3, 6)], 11 / 28, 5 / 13), ([(20, 21), (20, 200)], 221 / 420, 40 / 221)],
)
def test_per_image_and_pooled_differ(images, per_image, pooled):
    scores = scores_of(*overlapping(*images), binary=True)
    for name in ("foreground-per-image", "lavt-miou", "wang-image-binary", "nnunet"):
        assert scores[name] == approx(per_image)
    for name in ("foreground-dataset", "lavt-oiou", "lisa-ciou"):
        assert scores[name] == approx(pooled)


def test_an_empty_pair_in_the_binary_presets():
    scores = scores_of([[0, 1], [0, 0], [9, 9]], [[0, 1], [0, 0], [0, 0]], binary=True, ignore=9)
    assert scores["lavt-miou"] == approx(1 / 3)
    assert scores["lisa-giou"] == approx((1 / (1 + 1e-5) + 2) / (3 + 1e-5), abs=1e-12)
    assert scores["wang-image-binary"] == 1
    nothing = scores_of([[0]], [[0]], binary=True)
    assert math.isnan(nothing["lavt-oiou"])
    assert nothing["lisa-ciou"] == 0


def test_an_ignored_value_that_is_also_a_class():
    scorer = scorer_of([[0, 1, 1, 2]], [[1, 1, 0, 2]], classes=3, ignore=0)
    scores = scorer.scores()
    np.testing.assert_array_equal(scores["dataset"].per_class, [np.nan, 0.5, 1])
    np.testing.assert_array_equal(scores["mmseg"].per_class, [0, 0.5, 1])
    assert scores["hf-evaluate"].value == 0.5
    assert scores["ade20k"].value == scores["torchmetrics-jaccard"].value == 0.75
    assert "also a class" in scores["smp-macro"].not_applicable


@pytest.mark.parametrize("void", [255, NO_PREDICTION])
def test_a_void_prediction_is_a_miss_dropped_or_refused(void):
    scores = scorer_of([[0, 1, 1]], [[0, 1, void]], classes=2, ignore=255).scores()
    assert scores["dataset"].value == scores["cityscapes"].value == 0.75
    assert scores["ultralytics"].value == 1
    assert "void or undeclared prediction" in scores["voc"].not_applicable
    assert scores_of([[0, 1, 255]], [[0, 1, void]], classes=2, ignore=255)["voc"] == 1


def test_a_stray_truth_is_kept_dropped_clamped_or_refused():
    scorer = scorer_of([[0, 1, 7]], [[0, 1, 1]], classes=2, allow_strays=True)
    scores = scorer.scores()
    assert [scores[name].value for name in ("ade20k", "ultralytics", "wang-dataset")] == [
        0.75,
        1,
        1,
    ]
    assert "undeclared" in scores["cityscapes"].not_applicable
    assert "1 truth pixels" in scorer.warnings()[0]


def test_the_worst_case_scores():
    scores = scores_of(*overlapping(*((n, 20) for n in range(1, 21))), binary=True, exclude=0)
    tails = [np.mean(np.arange(1, n + 1)) / 20 for n in range(2, 21, 2)]
    for order in ("image", "class"):
        assert scores[f"wang-{order}-worst-5"] == scores[f"per-{order}-worst-5"] == approx(1 / 20)
        assert scores[f"wang-{order}-qbar"] == approx(np.mean(tails))


def test_every_object_weighs_the_same():
    truth, prediction = [1] * 16 + [0, 0, 0, 1], [1] * 16 + [0, 0, 0, 0]
    scorer = scorer_of([truth], [prediction], binary=True, exclude=0, objects=True)
    assert scorer.scores()["dataset"].value == approx(16 / 17)
    assert scorer.scores()["per-instance"].value == scorer.scores()["wang-instance"].value == 0.5
    assert scorer.details()["by_size"] == [
        {"low": 1, "high": 4, "objects": 1, "iou": 0},
        {"low": 16, "high": 64, "objects": 1, "iou": 1},
    ]


def test_instance_ids_part_touching_objects_which_share_false_positives_by_area():
    truth, prediction = [[1, 1, 1, 1, 0, 0]], [[1, 1, 1, 0, 1, 1]]
    scores = scores_of(truth, prediction, instances=[[5, 5, 5, 6, 0, 0]], binary=True, exclude=0)
    assert scores["per-instance"] == approx((3 / (3 + 2 * 3 / 4) + 0) / 2)


def test_regions_and_categories():
    unions = {
        "regions": {"whole": [1, 2], "core": [2], "none": [3]},
        "categories": {"rest": [0], "lesion": [1, 2]},
    }
    scorer = scorer_of([[0, 1, 2, 2]], [[1, 2, 2, 1]], classes=4, **unions)
    assert scorer.details()["regions"] == {"whole": 3 / 4, "core": 1 / 3, "none": None}
    assert scorer.details()["categories"] == {"rest": 0, "lesion": 3 / 4}
    assert scorer.scores()["regions"].value == approx(13 / 24)
    assert math.isnan(scorer.scores()["nnunet-regions"].value)


def test_overlapping_channels_equal_the_regions_that_they_draw():
    random = np.random.default_rng(0)
    truths, predictions = random.integers(0, 3, (2, 4, 5, 5))
    expected = scores_of(truths, predictions, classes=3, regions={"whole": [1, 2], "core": [2]})
    channels = np.array([0, 0b01, 0b11])
    both = scorer_of(channels[truths], channels[predictions], classes=2, overlaps=(True, True))
    mapped = scorer_of(
        truths,
        channels[predictions],
        classes=2,
        overlaps=(False, True),
        truth_map={0: [], 1: 0, 2: [0, 1]},
    )
    for scores in (both.scores(), mapped.scores()):
        assert scores["dataset"].value == expected["regions"]
        assert (
            scores["per-class"].value
            == scores["nnunet-regions"].value
            == expected["nnunet-regions"]
        )
        assert all(scores[name].not_applicable for name in ("pixel-accuracy", "nnunet", "boundary"))


def table(*samples):
    return SampleTable.of(
        [{name: np.array(column) for name, column in rows.items()} for rows in samples]
    )


def test_bands_and_distances_are_pooled_over_images():
    bands = table(
        {"label": [0, 1], "intersection": [1, 2], "truth_area": [2, 3], "prediction_area": [1, 3]},
        {"label": [1], "intersection": [1], "truth_area": [1], "prediction_area": [6]},
    )
    distances = table(
        {"label": [0, 1], "missed_distance": [0.0, 0.25], "false_distance": [0.5, 0.0]},
        {"label": [1, 2], "missed_distance": [0.25, 0.0], "false_distance": [0.0, 1.0]},
    )
    tables = {"boundary": bands, "trimap": bands, "pixiou": distances}
    scores = scorer_of([[0, 1], [1, 1]], [[0, 0], [1, 2]], classes=3, more_tables=tables).scores()
    assert scores["boundary"].value == scores["trimap"].value == approx((1 / 2 + 3 / 10) / 2)
    expected = [1 / 1.5 + 1 / 2 - 1, 2.5 / 3 + 1 / 3 - 1, np.nan]
    np.testing.assert_allclose(scores["pixiou-reconstructed"].per_class, expected)


def test_what_cannot_apply_says_why_and_is_not_resampled():
    scorer = scorer_of([[0, 1, 2]], [[0, 1, 1]], classes=3)
    reasons = {name: score.not_applicable for name, score in scorer.scores().items()}
    for name, need in [
        ("per-instance", "--objects"),
        ("boundary", "--boundary"),
        ("cityscapes-iiou", "Cityscapes"),
        ("regions", "regions"),
        ("davis", "first and last"),
        ("lisa-giou", "two classes"),
        ("smp-weighted", "class_weights"),
        ("pixiou-reconstructed", "--pixiou"),
    ]:
        assert need in reasons[name]
    assert set(scorer.reweighted(np.ones((2, 1), int))) == {n for n in PRESETS if not reasons[n]}
    crowds = scorer_of([[26, 7]], [[26, 7]], classes="cityscapes", objects=True).scores()
    assert "--instances" in crowds["cityscapes-iiou"].not_applicable


@pytest.mark.parametrize("objects", [False, True])
def test_a_wholly_void_truth_is_undefined_and_no_crash(objects):
    scorer = scorer_of([[9, 9]] * 3, [[0, 1]] * 3, classes=2, ignore=9, objects=objects)
    assert math.isnan(scorer.scores()["dataset"].value)
    assert np.isnan(scorer.reweighted(np.array([[1, 2, 0]] * 300))["per-group"]).all()
    assert scorer.details()["ignored_share"] == 1
    assert "nothing to score" in scorer.warnings()[0]


def test_the_confusion_matrix_keeps_void_apart():
    details = scorer_of(
        [[0, 0, 1], [255, 1, 0]], [[0, 1, 255], [1, 1, 0]], classes=2, ignore=255
    ).details()
    cells = zip(*(details["confusion"][k] for k in ("truth", "prediction", "count")), strict=True)
    assert list(cells) == [(-1, 1, 1), (0, 0, 2), (0, 1, 1), (1, -1, 1), (1, 1, 1)]
    assert details["truth_pixels"] == [3, 2]


def test_users_build_their_own_conventions_on_others():
    custom = {
        "kind": {"base": "per-image", "absent": 1},
        "kinder": {"base": "kind", "exclude": ["b"]},
        "elsewhere": {"ignore": "clutter"},
        "senseless": {"tail": 10},
    }
    scorer = scorer_of([[0, 1], [0, 0]], [[0, 0], [0, 0]], classes=["a", "b", "c"], custom=custom)
    scores = scorer.scores()
    assert (scores["kind"].value, scores["kinder"].value) == approx((0.75, 0.875))
    assert "'clutter'" in scores["elsewhere"].not_applicable
    assert "tail" in scores["senseless"].not_applicable
    assert scorer.descriptions()["kind"].formula == "mean_i mean_c IoU(n); 0/0 = 1"


def test_a_saved_convention_keeps_its_base():
    own = CustomConvention(base="davis", absent=float("nan"))
    again = CustomConvention.model_validate_json(own.model_dump_json())
    assert again.changes() == {"absent": "nan"}
    assert Convention(exclude=None).exclude is None


def test_bad_names_are_refused_with_the_nearest_right_one():
    with pytest.raises(InputError, match=r"(?s)built-in.*try per-image"):
        scorer_of([[0]], [[0]], classes=2, custom={"mmseg": {}, "mine": {"base": "per_image"}})
