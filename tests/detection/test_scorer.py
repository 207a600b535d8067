"""Intervals, ties, curves, custom conventions and `explain`."""

import itertools
import json

import numpy as np
import pytest

from ioulab.api.arguments import build_config
from ioulab.api.explain import open_results
from ioulab.errors import InputError
from ioulab.pipeline.run import single_job
from ioulab.pipeline.tasks import task_of
from tests.detection import naive
from tests.detection.scenes import B, federated, one_image, random_scene, result, score_coco, write
from tests.support import run_ioulab


def scorer_of(folder, truth, results, task):
    files = write(folder / "t.json", truth), write(folder / "r.json", results)
    config, _ = build_config(files[0], {"m": files[1]}, {"task": task})
    with single_job(config) as job:
        return task_of(job).count("m").scorer.in_memory()


def repeated(truth, results, times):
    """The dataset with each image as many times as `times` has for its id."""

    def copies(entries, key):
        return [
            entry | {key: 1000 * entry[key] + copy}
            for entry in entries
            for copy in range(times[entry[key]])
        ]

    annotations = [a | {"id": None} for a in copies(truth["annotations"], "image_id")]
    images = copies(truth["images"], "id")
    return truth | {"images": images, "annotations": annotations}, copies(results, "image_id")


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_weights_are_the_same_as_repeating_the_images(task, tmp_path):
    truth, results = random_scene(2, masks=task == "instances", ties=False)
    scorer = scorer_of(tmp_path, federated(truth, 0), results, task)
    weights = np.random.default_rng(0).poisson(1, (300, len(scorer.sample_ids)))
    drawn = scorer.reweighted(weights)
    for row in (0, 127, 128, 299):
        times = dict(zip(map(int, scorer.sample_ids), weights[row], strict=True))
        expected = scorer_of(tmp_path, *repeated(truth, results, times), task).scores()
        assert {name: values[row] for name, values in drawn.items()} == pytest.approx(
            {name: score.value for name, score in expected.items() if not score.not_applicable},
            abs=1e-12,
            nan_ok=True,
        )
    assert scorer.reweighted(weights[:1] * 300)["coco-ap"] == pytest.approx(drawn["coco-ap"][:1])
    assert np.isnan(scorer.reweighted(weights[:1] * 0)["coco-ap"]).all()


def test_the_range_of_ties_is_that_of_every_order(tmp_path):
    boxes = [[20 * index, 0, 10, 10] for index in range(5)]
    truth, fixed = one_image(*boxes[:3]), [result(boxes[3], 0.9), result(boxes[0], 0.1)]
    tied = [result(box, 0.5) for box in (boxes[4], boxes[1], boxes[2], boxes[3])]
    scores = [naive.pycocotools(truth, [*fixed, *own])[0] for own in itertools.permutations(tied)]
    ties = score_coco(tmp_path, truth, fixed + tied).details["ties"]
    assert ties["detections"] == 4
    assert ties["ranges"]["coco-ap"] == pytest.approx([min(scores), max(scores)])


def test_the_curves_are_what_ap50_averages(tmp_path):
    ours = score_coco(tmp_path, *random_scene(4))
    curves = ours.details["curves"]
    means = [None if curve is None else np.mean(curve) for curve in curves["precision"]]
    assert means == pytest.approx(ours.model["per_class"]["coco-ap50"], abs=1e-4)
    assert np.mean(curves["mean"]) == pytest.approx(ours["coco-ap50"], abs=1e-4)


def test_the_worst_images_and_intervals(tmp_path):
    truth, results = random_scene(6, images=30)
    ours = score_coco(tmp_path, truth, results, uncertainty={"resamples": 200})
    for name in ("coco-ap", "voc2012-ap", "coco-ar100", "object-iou"):
        low, high = ours.model["intervals"][name]
        assert low < ours[name] < high
    worst = ours.model["worst"][0]
    times = {image["id"]: int(str(image["id"]) == worst["id"]) for image in truth["images"]}
    assert score_coco(tmp_path, *repeated(truth, results, times))["object-iou"] == worst["score"]


@pytest.mark.parametrize(
    ("crowd", "expected"),
    [("absorb", 1), ("excuse", 1), ("ignore", 1 / 3), ("drop", 1 / 3), ("count", 1 / 6)],
)
def test_each_way_to_treat_a_crowd(crowd, expected, tmp_path):
    truth = one_image(B, {"bbox": [50, 50, 40, 40], "iscrowd": 1})
    results = [result([50, 50, 9, 9]), result([70, 70, 9, 9]), result(B, 0.5)]
    custom = {"conventions": {"own": {"base": "voc2012-ap", "rule": "coco", "crowd": crowd}}}
    assert score_coco(tmp_path, truth, results, detection=custom)["own"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("conventions", "message"),
    [
        ({"coco-ap": {}}, "is the name of a preset"),
        ({"a": {"base": "voc2012"}}, "voc2012-ap"),
        ({"a": {"overlap": "boundary"}}, "applies to masks"),
        ({"a": {"statistic": "pq"}}, "takes one threshold"),
        ({"a": {"thresholds": [0.5, 1.5]}}, "thresholds"),
    ],
)
def test_a_convention_that_makes_no_sense_is_refused(conventions, message, tmp_path):
    with pytest.raises(InputError, match=message):
        score_coco(tmp_path, one_image(B), [result()], detection={"conventions": conventions})


def test_explain_finds_an_unnamed_rule_and_walks_between_presets(tmp_path):
    truth, results = random_scene(7, images=20)
    own = {"own": {"strict": True, "rule": "voc", "integration": "all-point"}}
    number = score_coco(tmp_path, truth, results, detection={"conventions": own})["own"]
    ours = score_coco(tmp_path, truth, results, out=tmp_path / "out")
    (tmp_path / "results.json").unlink()
    explainer = open_results(tmp_path / "out")
    (found,) = explainer.search(f"{number:.7f}")["m"].variations
    assert found.changes == own["own"]
    steps = explainer.walk("coco-ap", "voc2012-ap")["m"]
    assert all(len(step.changes) == 1 for step in steps)
    assert sum(step.difference for step in steps) == pytest.approx(
        ours["voc2012-ap"] - ours["coco-ap"]
    )


def test_the_conventions_command_lists_the_presets():
    listed = json.loads(run_ioulab("conventions", "--json").stdout)["conventions"]
    assert {"coco-ap", "coco-ap-giou", "voc2007-ap", "lvis-ap", "boundary-ap", "pq"} <= set(listed)
    assert listed["voc2012-ap"]["axes"]["extra_pixel"]
