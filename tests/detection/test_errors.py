"""TIDE's kinds of error, the table of objects, and the confusion matrix."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import ioulab
from ioulab.counting.matching.diagnosis import ERROR_KINDS
from ioulab.report.causes import cause_sentence
from ioulab.report.findings import Findings
from tests.detection.scenes import Outcome, muddled_scene, one_image, result, score_coco, write

COSTS = [f"tide-{kind}" for kind in (*ERROR_KINDS, "false-positives", "false-negatives")]
# tidecv 1.0.1 on `muddled_scene`, by seed and task: its AP, its eight costs, and its six counts
# less the detections on crowds.
RECORDED = json.loads(Path(__file__).with_name("tidecv.json").read_text())
# The same on COCO's demonstration results, in points.
ON_COCO = {
    "bbox": (
        [64.2050, 22.2460, 0.2279, 0, 0.0190, 0, 8.5236, 6.8216, 17.6850],
        [83, 1, 0, 1, 0, 97],
    ),
    "segm": (
        [51.8008, 16.1860, 11.6007, 1.0129, 0, 0.2681, 7.7786, 8.6604, 23.7458],
        [76, 82, 7, 0, 4, 109],
    ),
}


def costs_and_counts(outcome):
    costs = [outcome.model["metrics"][name] for name in ("tide-ap50", *COSTS)]
    return costs, [sum(outcome.details["object_errors"][kind]) for kind in ERROR_KINDS]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: f"{case['task']}-{case['seed']}")
def test_costs_and_counts_equal_those_of_tidecv(tmp_path, case):
    scene = muddled_scene(case["seed"], masks=case["task"] == "instances")
    costs, counts = costs_and_counts(score_coco(tmp_path, *scene, case["task"], errors=True))
    assert costs == pytest.approx(case["costs"], abs=1e-12)
    assert counts == case["counts"]


@pytest.mark.parametrize(("kind", "task"), [("bbox", "boxes"), ("segm", "instances")])
def test_the_coco_sample_agrees_with_tidecv_but_for_the_order_of_ties(data, kind, task):
    folder = data / "coco_val2014_100"
    results = folder / f"instances_val2014_fake{kind}100_results.json"
    outcome = Outcome(folder / "instances_val2014_100.json", results, task, errors=True)
    costs, counts = costs_and_counts(outcome)
    assert 100 * np.array(costs) == pytest.approx(ON_COCO[kind][0], abs=0.01)
    assert counts == ON_COCO[kind][1]


@pytest.fixture(scope="module")
def one_of_each(tmp_path_factory):
    """Five truths in a row and a crowd, with one error of each kind."""
    folder = tmp_path_factory.mktemp("kinds")
    truths = [[20 * place, 0, 10, 10] for place in range(5)]
    truth = one_image(*truths, {"bbox": [0, 50, 30, 30], "iscrowd": 1}, categories=(1, 2))
    found = [
        result([0, 0, 10, 10], 0.9),
        result([0, 0, 10, 8], 0.8),
        result([20, 0, 10, 10], 0.7, category_id=2),
        result([40, 0, 10, 4], 0.6),
        result([60, 0, 10, 3], 0.5, category_id=2),
        result([80, 80, 10, 10], 0.95),
        result([5, 55, 10, 10], 0.3),
    ]
    return score_coco(folder, truth, found, errors=True, out=folder / "out"), folder / "out"


def test_every_object_has_a_row_with_its_match_overlap_and_error(one_of_each):
    with (one_of_each[1] / "objects.csv").open() as file:
        rows = list(csv.DictReader(file))
    keys = ("side", "object", "outcome", "error", "match", "overlap")
    assert [",".join(row[key] for key in keys) for row in rows] == [
        "truth,0,matched,,0,1.0",
        "truth,1,missed,class,2,1.0",
        "truth,2,missed,location,3,0.4",
        "truth,3,missed,missed,,",
        "truth,4,missed,missed,,",
        "truth,5,ignored,,,",
        "prediction,0,matched,,0,1.0",
        "prediction,1,false,duplicate,0,0.8",
        "prediction,2,false,class,1,1.0",
        "prediction,3,false,location,2,0.4",
        "prediction,4,false,both,3,0.3",
        "prediction,5,false,background,,",
        "prediction,6,ignored,,,",
    ]
    assert [rows[8][key] for key in ("class", "match_class", "score", "x")] == [
        *("class 2", "class 1", "0.7", "20.0")
    ]


def test_errors_are_counted_by_class_and_by_sample(one_of_each):
    outcome, out = one_of_each
    by_kind = {"class": [0, 1], "location": [1, 0], "both": [0, 1], "duplicate": [1, 0]}
    assert outcome.details["object_errors"] == by_kind | {"background": [1, 0], "missed": [2, 0]}
    figures = ioulab.Results.load(out).per_sample["m"]
    assert [figures[f"{kind}-errors"][0] for kind in ERROR_KINDS] == [1, 1, 1, 1, 1, 2]
    assert "m,class 1,missed,2" in (out / "errors.csv").read_text()


def test_the_gallery_has_the_worst_case_of_each_kind(one_of_each):
    page = (one_of_each[1] / "report.html").read_text()
    kinds = ("Class confusion", "Poor localisation", "Wrong class and place", "Duplicates")
    assert all(f"<b>{kind}</b>" in page for kind in (*kinds, "False objects", "Missed objects"))
    assert "class 1, confidence 0.95" in page.split("Most confident false positives")[1]


def test_the_confusion_matrix_has_a_row_and_a_column_for_the_background(tmp_path):
    truth = one_image([0, 0, 10, 10], [20, 0, 10, 10], [40, 0, 10, 10], categories=(1, 2))
    found = [
        result([0, 0, 10, 10], 0.5),
        result([0, 0, 10, 10], 0.9, category_id=2),  # the right class has the first claim
        result([20, 0, 10, 9], 0.8, category_id=2),
        result([40, 0, 10, 10], 0.1, category_id=2),  # below the best threshold
    ]
    matrix = score_coco(tmp_path, truth, found).details["confusion"]
    cells = dict(
        zip(zip(matrix["truth"], matrix["prediction"], strict=True), matrix["count"], strict=True)
    )
    assert (matrix["threshold"], cells) == (0.5, {(0, 0): 1, (0, 1): 1, (0, -1): 1, (-1, 1): 1})


@pytest.mark.parametrize("seed", range(3))
def test_the_matrix_holds_the_counts_at_the_best_threshold(tmp_path, seed):
    details = score_coco(tmp_path, *muddled_scene(seed)).details
    truth, taken, count = (
        np.array(details["confusion"][k]) for k in ("truth", "prediction", "count")
    )
    best, is_right = details["confidence"]["pooled"][0]["best"], truth == taken
    wrong = [count[~is_right & (side >= 0)].sum() for side in (taken, truth)]
    assert [count[is_right].sum(), *wrong] == [best["tp"], best["fp"], best["fn"]]


def test_shards_change_no_figure_and_no_row(tmp_path):
    scene, settings = muddled_scene(1), {"errors": True, "uncertainty": {"resamples": 40}}
    whole, cut = (
        score_coco(tmp_path, *scene, cluster={"chunk_size": n}, out=tmp_path / str(n), **settings)
        for n in (100, 3)
    )
    assert whole.model == cut.model
    assert (tmp_path / "100/objects.csv").read_bytes() == (tmp_path / "3/objects.csv").read_bytes()
    low, high = whole.model["intervals"]["tide-class"]
    assert low < whole.model["metrics"]["tide-class"] < high
    by_class = zip(
        whole.model["per_class"]["coco-ap"], whole.model["class_intervals"]["coco-ap"], strict=True
    )
    assert all(ends[0] < value < ends[1] if value else True for value, ends in by_class)


def test_errors_can_be_turned_on_and_off_in_one_folder(tmp_path):
    scene, out = muddled_scene(0), tmp_path / "out"
    outcomes = []
    for errors in (False, True, False):
        outcomes.append(score_coco(tmp_path, *scene, errors=errors, out=out))
        assert (
            (out / "objects.csv").exists()
            == errors
            == ("tide-class" in outcomes[-1].model["metrics"])
        )
    assert outcomes[0].scores == outcomes[1].scores == outcomes[2].scores


def test_objects_without_a_ranking_have_their_errors_counted(tmp_path):
    truth = np.array([[1, 1, 0, 2, 2, 2, 0, 3, 0, 4, 0]])
    found = np.array([[7, 7, 0, 8, 0, 0, 0, 0, 0, 0, 9]])
    outcome = Outcome({"a": truth}, {"a": found}, "instances", errors=True, out=tmp_path)
    assert counts_without_costs(outcome) == [0, 1, 0, 0, 1, 2]
    assert cause_sentence(Findings(outcome.document), "m").startswith(
        "m loses most to missed objects (2 errors)"
    )


def counts_without_costs(outcome):
    assert not set(COSTS) & set(outcome.model["metrics"])
    return [sum(outcome.details["object_errors"][kind]) for kind in ERROR_KINDS]


def test_a_detector_that_finds_nothing_has_missed_everything(tmp_path):
    sides = write(tmp_path / "t.json", one_image([0, 0, 5, 5])), write(tmp_path / "p.json", [])
    outcome = Outcome(*sides, errors=True, out=tmp_path / "out")
    assert "loses most to missed objects (1 error)" in cause_sentence(
        Findings(outcome.document), "m"
    )


def test_a_detector_that_is_always_a_little_off_is_not_called_flawless(tmp_path):
    outcome = score_coco(
        tmp_path, one_image([0, 0, 10, 10]), [result([0, 0, 10, 6.2])], errors=True
    )
    assert cause_sentence(Findings(outcome.document), "m") == (
        "m makes no errors at IoU 0.5. A loose fit costs more: stricter IoU thresholds take 0.7000 "
        "off AP."
    )
