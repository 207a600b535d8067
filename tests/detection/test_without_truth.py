"""The presets under which a class without truth is scored."""

import pytest

from tests.detection.scenes import Outcome, one_image, result, score_coco, voc, write


@pytest.mark.parametrize("objects_per_bucket", [1, 1000])
def test_a_class_without_any_object_scores_zero(tmp_path, monkeypatch, objects_per_bucket):
    monkeypatch.setattr(
        "ioulab.conventions.detection.scorer._OBJECTS_PER_BUCKET", objects_per_bucket
    )
    truth = one_image([0, 0, 10, 10], categories=(1, 2, 3, 4))
    outcome = score_coco(
        tmp_path, truth, [result()], exclude="class 4", uncertainty={"resamples": 9}
    )
    assert outcome["voc2012-ap"] == 1
    assert outcome["vocdevkit-ap"] == pytest.approx(1 / 3)
    assert list(outcome.per_class("vocdevkit-ap").values()) == [1, 0, 0, None]


def test_detections_of_such_a_class_leave_the_all_point_mean_undefined(tmp_path):
    truth = one_image([0, 0, 10, 10], categories=(1, 2))
    outcome = score_coco(tmp_path, truth, [result(), result(category_id=2)])
    assert outcome["vocdevkit-ap"] is outcome["detectron2-voc2012-ap"] is None
    assert outcome["detectron2-voc2007-ap"] == pytest.approx(1 / 2)


def test_the_background_and_ignored_classes_are_no_such_classes(tmp_path):
    truth = write(tmp_path / "truth", {"a.xml": voc(("cat", (1, 1, 9, 9), ""))})
    found = write(tmp_path / "found", {"comp4_det_val_cat.txt": "a 0.9 1 1 9 9\n"})
    assert Outcome(truth, found, classes="voc", ignore="dog")["vocdevkit-ap"] == pytest.approx(
        1 / 19
    )


def test_a_convention_of_ones_own_may_keep_one_of_the_newer_names(tmp_path):
    own = {"conventions": {"vocdevkit-ap": {"base": "coco-ap", "without_truth": "zero"}}}
    truth = one_image([0, 0, 10, 10], categories=(1, 2))
    found = [result(), result(category_id=2)]
    assert score_coco(tmp_path, truth, found, detection=own)["vocdevkit-ap"] == pytest.approx(1 / 2)
