"""Every preset against pycocotools or a plain statement of its rule, on random scenes."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from ioulab import geometry
from tests.detection import naive
from tests.detection.scenes import (
    TWELVE,
    Outcome,
    federated,
    one_image,
    perturbed,
    random_scene,
    read_panoptic,
    result,
    score_coco,
    write_panoptic,
)


def exactly(expected):
    return pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(16))
def test_boxes_agree_with_each_tool(seed, tmp_path):
    truth, results = random_scene(seed, ties=seed % 3 > 0, grid=seed % 4 > 0, most=7 + seed)
    ours = score_coco(tmp_path, truth, results)
    assert [ours[name] for name in TWELVE] == exactly(naive.pycocotools(truth, results))
    for year in (2007, 2012):
        assert ours[f"voc{year}-ap"] == exactly(naive.voc(truth, results, year))
    for version in ("8.3", "8.4"):
        assert ours[f"ultralytics-{version}-ap"] == exactly(
            naive.ultralytics(truth, results, version)
        )


@pytest.mark.parametrize("seed", range(6))
def test_masks_agree_with_pycocotools(seed, tmp_path):
    truth, results = random_scene(seed, masks=True, grid=seed % 2)
    for annotation in truth["annotations"]:  # boundary-ap heeds this mark, and pycocotools does not
        annotation["ignore"] = 0
    ours = score_coco(tmp_path, truth, results, "instances", boundary=True)
    assert [ours[name] for name in TWELVE] == exactly(naive.pycocotools(truth, results, "segm"))
    boundary = naive.pycocotools(truth, results, "segm", naive.boundary_overlap)[0]
    assert ours["boundary-ap"] == exactly(boundary)
    assert ours["boundary-ap"] < ours["coco-ap"]


def test_masks_can_be_scored_by_their_boxes(tmp_path):
    truth, results = random_scene(0, masks=True)
    ours = score_coco(tmp_path, truth, results, "boxes")
    assert [ours[name] for name in TWELVE] == exactly(naive.pycocotools(truth, results, "bbox"))


@pytest.mark.parametrize("task", ["boxes", "instances"])
@pytest.mark.parametrize("empty", ["results", "annotations"])
def test_an_empty_side_agrees_with_pycocotools(task, empty, tmp_path):
    truth, results = random_scene(1, masks=task == "instances")
    (results if empty == "results" else truth["annotations"]).clear()
    ours = score_coco(tmp_path, truth, results, task, boundary=True)
    expected = naive.pycocotools(truth, results, "bbox" if task == "boxes" else "segm")
    assert [ours[name] for name in TWELVE] == expected


def test_the_limit_of_100_agrees_with_pycocotools(tmp_path):
    truth, results = random_scene(5, images=2, most=400)
    ours = score_coco(tmp_path, truth, results)
    assert ours.details["cut"]["coco-ap"] > 0
    assert [ours[name] for name in TWELVE] == exactly(naive.pycocotools(truth, results))


@pytest.mark.parametrize("seed", range(4))
def test_giou_and_diou_are_those_of_the_geometry_package(seed, tmp_path):
    truth, results = random_scene(seed, grid=False)
    ours = score_coco(
        tmp_path, truth, results, detection={"conventions": {"d": {"overlap": "diou"}}}
    )
    for name, measure in (("coco-ap-giou", geometry.box_giou), ("d", geometry.box_diou)):

        def overlap(true, found, iou, measure=measure):
            return measure(np.array(true["bbox"]), np.array(found["bbox"]), box_format="xywh")

        assert ours[name] == exactly(naive.pycocotools(truth, results, overlap=overlap)[0])


@pytest.mark.parametrize("seed", range(6))
def test_lvis(seed, tmp_path):
    truth, results = random_scene(seed, most=12)
    custom = {"conventions": {"few": {"base": "lvis-ap", "limit": 5}}}
    ours = score_coco(tmp_path, federated(truth, seed), results, detection=custom)
    expected = naive.lvis(truth, results)
    assert ours.document["headline"] == "lvis-ap"
    assert ours["lvis-ap"] == exactly(np.mean(list(expected.values())))
    kinds = [ours[f"lvis-ap-{kind}"] for kind in ("rare", "common", "frequent")]
    assert kinds == exactly([expected[1], expected[3], expected[7]])
    assert ours["few"] == exactly(np.mean(list(naive.lvis(truth, results, 5).values())))


@pytest.mark.parametrize("seed", range(5))
def test_the_plain_ious_use_the_best_assignment(seed, tmp_path):
    truth, results = random_scene(seed, grid=False, most=25)
    truths = truth["annotations"] = [true for true in truth["annotations"] if not true["iscrowd"]]
    ours = score_coco(tmp_path, truth, results, detection={"min_score": 0.4})
    results = [found for found in results if found["score"] >= 0.4]
    ious = np.zeros((len(truths), len(results)))
    for row, column in np.ndindex(ious.shape):
        true, found = truths[row], results[column]
        if all(true[key] == found[key] for key in ("image_id", "category_id")):
            ious[row, column] = naive.box_iou(true["bbox"], found["bbox"])
    rows, columns = linear_sum_assignment(ious, maximize=True)
    assert ours["object-iou"] == exactly(ious[rows, columns].sum() / len(truths))
    true_areas, areas = (np.array([np.prod(o["bbox"][2:]) for o in s]) for s in (truths, results))
    best = ious[rows, columns]
    shared = (best * (true_areas[rows] + areas[columns]) / (1 + best)).sum()
    assert ours["pooled-iou"] == exactly(shared / (true_areas.sum() + areas.sum() - shared))


def test_the_optimal_rule_finds_a_match_that_greed_spoils(tmp_path):
    truth = one_image([0, 0, 10, 10], [3, 0, 10, 10], {"bbox": [50, 50, 40, 40], "iscrowd": 1})
    results = [result([60, 60, 5, 5], 1), result([1, 0, 10, 10], 0.9), result([0, 0, 7, 10], 0.8)]
    custom = {"conventions": {"best": {"base": "coco-ap50", "rule": "optimal"}}}
    ours = score_coco(tmp_path, truth, results, detection=custom)
    assert (ours["coco-ap50"], ours["best"]) == exactly((51 / 101, 1))


@pytest.mark.parametrize("seed", range(4))
def test_panoptic_quality_on_perturbed_coco(seed, data, tmp_path):
    path = data / "coco_panoptic_sample/panoptic_examples.json"
    truths, categories = read_panoptic(path)
    labels = sorted({s["category_id"] for _, segments in truths.values() for s in segments})
    predictions = perturbed(truths, labels, seed)
    ours = Outcome(
        path, write_panoptic(tmp_path / "p.json", predictions), "panoptic", boundary=True
    )
    expected = naive.panoptic(truths, predictions)
    assert 0.1 < ours["pq"] < 0.9
    assert [ours["pq"], ours["sq"], ours["rq"]] == exactly(np.mean(list(expected.values()), 0))
    for kind, is_thing in (("things", 1), ("stuff", 0)):
        own = [c["id"] for c in categories if c["isthing"] == is_thing and c["id"] in expected]
        assert ours[f"pq-{kind}"] == exactly(np.mean([expected[label][0] for label in own]))
    with_bands = naive.panoptic(truths, predictions, boundary=True)
    assert ours["boundary-pq"] == exactly(np.mean([pq for pq, _, _ in with_bands.values()]))


@pytest.mark.parametrize("seed", range(6))
def test_panoptic_quality_on_tiny_maps_full_of_void_and_crowds(seed, tmp_path):
    """So few pixels put many overlaps at exactly one half."""
    random = np.random.default_rng(seed)

    def side(crowds):
        maps = {image: random.integers(0, 5, (1, 4)).repeat(2, 1) for image in range(12)}
        return {
            image: (
                np.roll(ids, random.integers(2)),
                [
                    {"id": own, "category_id": 1 + own // 4, "iscrowd": random.random() < crowds}
                    for own in random.permutation(np.unique(ids[ids > 0])).tolist()
                ],
            )
            for image, ids in maps.items()
        }

    truths, predictions = side(0.4), side(0)
    listed = {"images": [{"id": image} for image in truths], "categories": [{"id": 1}, {"id": 2}]}
    truth = write_panoptic(tmp_path / "t.json", truths, **listed)
    ours = Outcome(truth, write_panoptic(tmp_path / "p.json", predictions), "panoptic")
    expected = np.mean(list(naive.panoptic(truths, predictions).values()), 0)
    assert [ours["pq"], ours["sq"], ours["rq"]] == exactly(expected)
