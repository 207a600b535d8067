"""Objects in memory, against what MeanAveragePrecision gave (see record.py) and pycocotools."""

import functools
import json
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco_mask

import ioulab
from ioulab.counting.on_device import encode_stack
from ioulab.torch import DetectionMetric
from tests.support import run_ioulab
from tests.training import scenes
from tests.training.devices import Remote, remote
from tests.training.recorded import RECORDED, THE_REST, assert_as_recorded
from tests.training.scenes import in_batches

BOX = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
FOUND = BOX | {"scores": [0.9]}
detections = functools.cache(scenes.detections)


def only(keys, entries):
    return [{key: own for key, own in entry.items() if key in keys} for entry in entries]


@pytest.mark.parametrize("case", RECORDED)
def test_it_equals_mean_average_precision_for_any_batch_size(case):
    iou_type, seed = case.split()
    metric = DetectionMetric(
        iou_type=iou_type, by_class="torchmetrics-map", detection={"conventions": THE_REST}
    )
    for batch in in_batches([1, 3, 4, 11][int(seed)], *detections(int(seed))):
        metric.update(*batch)
    figures, recorded = metric.compute(), RECORDED[case]
    assert_as_recorded(figures, case)
    assert [figures[n] for n in THE_REST] == pytest.approx(
        [recorded[n] for n in THE_REST], abs=1e-6
    )
    by_class = [
        figures.get(f"torchmetrics-map-by-class/{label}", -1) for label in recorded["classes"]
    ]
    assert by_class == pytest.approx(recorded["map_per_class"], abs=1e-6)


def test_soft_masks_on_a_device_send_only_their_edges():
    preds, target = detections(0)
    soft = [entry | {"masks": entry["masks"][:, None] * 0.4 + 0.3} for entry in preds]
    metric, Remote.copied = DetectionMetric(task="instances", threshold=0.5), 0
    metric.update(remote(soft), remote(target))
    assert_as_recorded(metric.compute(), "segm 0")
    assert 0 < Remote.copied < sum(entry["masks"].numel() for entry in preds) / 100
    with pytest.raises(ioulab.InputError, match="declare a 'threshold'"):
        DetectionMetric(task="instances").update(soft, target)


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=11)), st.booleans())
def test_masks_get_the_runs_that_pycocotools_gives(stack, is_remote):
    ours = encode_stack(remote(torch.tensor(stack)) if is_remote else stack).encoded()
    for text, mask in zip(ours, stack, strict=True):
        decoded = coco_mask.decode({"size": mask.shape, "counts": text})
        np.testing.assert_array_equal(decoded, mask)
        assert len(text) <= len(coco_mask.encode(np.asfortranarray(mask))["counts"]) + 3


def test_masks_of_noise_keep_every_edge():
    stack = np.random.default_rng(0).random((2, 300, 301)) < 0.5
    for text, mask in zip(encode_stack(stack).encoded(), stack, strict=True):
        np.testing.assert_array_equal(coco_mask.decode({"size": mask.shape, "counts": text}), mask)


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh", "yolo"])
def test_other_box_formats(box_format):
    def converted(entry):
        low, high = entry["boxes"].double().split(2, 1)
        boxes = torch.hstack([low if box_format == "xywh" else (low + high) / 2, high - low])
        return entry | {"boxes": boxes / 200 if box_format == "yolo" else boxes}

    sizes = {"image_sizes": [200, 200]} if box_format == "yolo" else {}
    metric = DetectionMetric(box_format=box_format, detection=sizes)
    assert_as_recorded(metric(*([*map(converted, side)] for side in detections(0))), "bbox 0")


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_batches_without_objects_or_without_a_shared_class_do_not_stop_training(iou_type):
    nothing = {key: torch.tensor([]) for key in ("boxes", "masks", "labels", "scores")}
    no_truth, mask = only(("boxes", "masks", "labels"), [nothing]), {"masks": np.ones((1, 9, 9))}
    metric = DetectionMetric(iou_type=iou_type)
    assert "coco-ap" not in metric([nothing], no_truth)
    assert "coco-ap" not in metric([FOUND | mask | {"labels": [5]}], no_truth)
    assert metric([{}], [BOX | mask])["coco-ap"] == 0
    assert metric([FOUND | mask | {"labels": [2]}], [BOX | mask])["coco-ap"] == 0
    assert metric([FOUND | mask], [BOX | mask])["coco-ap"] == 1
    assert metric.compute()["coco-ar100"] == pytest.approx(1 / 3)


def test_a_buffer_that_is_used_again_does_not_change_what_was_kept():
    accumulator, found = ioulab.Accumulator(task="boxes"), {k: np.array(FOUND[k]) for k in FOUND}
    found["boxes"] = found["boxes"].astype(float)
    accumulator.update([BOX], [found])
    for values in found.values():
        values += 100
    assert accumulator.compute()["coco-ap"] == 1


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (FOUND | {"boxes": [[5, 5, 2, 2]]}, r"(?s)\[1\], object 0: has a negative width.*as xyxy"),
        (FOUND | {"boxes": [[0, 0, np.nan, 2]]}, "has a coordinate beyond"),
        (FOUND | {"boxes": [[0, 0, 2, 2, 0.9]]}, r"1 labels, but 'boxes' of shape \(1, 5\)"),
        (FOUND | {"boxes": [[0, 0, 2, 2], [1]]}, "'boxes' that are not one array"),
        (FOUND | {"scores": [0.9, 0.8]}, "'scores' of shape"),
        (FOUND | {"scores": [np.nan]}, "NaN or infinity in 'scores'"),
        (FOUND | {"labels": [0.9]}, "neither whole numbers nor names"),
        ({"bboxes": BOX["boxes"], "labels": [1]}, "has no 'boxes'"),
        (BOX, "has no 'scores'"),
        (np.eye(3, dtype=int), "both dictionaries and id maps"),
    ],
)
def test_bad_objects_are_refused(found, message):
    with pytest.raises(ioulab.InputError, match=message):
        DetectionMetric()([FOUND, found], [BOX, BOX])


def test_swapped_objects_warn():
    with pytest.warns(UserWarning, match="look swapped"):
        ioulab.Accumulator(task="boxes").update([FOUND], [BOX])
    with pytest.warns(UserWarning, match="look swapped"):
        ioulab.evaluate([FOUND], [BOX])


def test_names_polygons_and_volumes():
    square = {"polygons": [[[0, 0], [4, 0], [4, 4], [0, 4]]], "labels": ["roof"]}
    half = {"polygons": [[0, 0, 4, 0, 4, 4]], "labels": ["Roof"], "scores": [1.0]}
    assert ioulab.evaluate([square], [half]).flat()["object-iou"] == 0.5
    cube = np.ones((1, 2, 3, 4), bool)
    part = {"masks": cube & (np.arange(4) > 0), "labels": [0], "scores": [1.0]}
    metric = DetectionMetric(task="instances")
    assert metric([part], [{"masks": cube, "labels": [0]}])["object-iou"] == 0.75


def test_id_maps_equal_the_pipelines():
    logits, truth = scenes.streets()
    prediction = torch.where(logits[:, 0] > 1, 0, truth)
    truth, prediction = (side + (side > 2) * 1000 for side in (truth, prediction))
    settings = {"task": "panoptic", "detection": {"id_divisor": 1000}}
    metric = DetectionMetric(**settings)
    for batch in in_batches(3, prediction, truth):
        metric.update(*batch)
    assert metric.compute() == ioulab.evaluate(truth, prediction, **settings).flat()


def test_evaluate_holds_one_batch_at_a_time_and_its_stores_are_compared_and_explained(tmp_path):
    preds, target = (only(("masks", "labels", "scores", "iscrowd"), s) for s in detections(0))
    seen = []

    def batches():
        for ids in ([0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 0]):
            assert not any(masks() is not None for masks in seen[:-4])
            copies = [preds[id_] | {"masks": preds[id_]["masks"].clone()} for id_ in ids]
            seen.extend(weakref.ref(entry["masks"]) for entry in copies)
            yield [target[id_] for id_ in ids], copies, ids

    before = ioulab.evaluate(batches(), out=tmp_path / "before")
    assert before.document["task"] == "instances"
    assert_as_recorded(before.flat(), "segm 0")
    perfect = [entry | {"scores": torch.ones(len(entry["labels"]))} for entry in target]
    after = ioulab.evaluate(target, perfect, out=tmp_path / "after")
    comparison = ioulab.compare(before, after)
    assert comparison.differences["prediction"]["torchmetrics-map"] == pytest.approx(
        1 - RECORDED["segm 0"]["map"]
    )
    assert "<img" in comparison.to_html()
    figure = f"{RECORDED['segm 0']['map_75']:.5f}"
    assert "torchmetrics-map75" in run_ioulab("explain", tmp_path / "before", figure).stdout


def test_evaluate_takes_several_models_by_id_against_a_file(data):
    folder = data / "coco_val2014_100"
    truth = folder / "instances_val2014_100.json"
    results = folder / "instances_val2014_fakebbox100_results.json"
    images = json.loads(truth.read_text())["images"]
    by_id = {image["id"]: {"boxes": [], "labels": [], "scores": []} for image in images}
    for row in json.loads(results.read_text()):
        for key, name in {"boxes": "bbox", "labels": "category_id", "scores": "score"}.items():
            by_id[row["image_id"]][key].append(row[name])
    options = {
        "task": "boxes",
        "detection": {"box_format": "xywh"},
        "uncertainty": {"resamples": 0},
    }
    scores = ioulab.evaluate(truth, {"file": results, "memory": by_id}, **options).scores
    assert scores["memory"] == scores["file"]
    with pytest.raises(ioulab.InputError, match=r"has no prediction|image ids"):
        ioulab.evaluate(truth, list(by_id.values()), **options)


def test_evaluate_refuses_lists_that_do_not_pair_and_an_id_with_other_objects():
    with pytest.raises(ioulab.InputError, match="image 1: has no prediction"):
        ioulab.evaluate([BOX, BOX], {"a": [FOUND, FOUND], "b": [FOUND]})
    with pytest.raises(ioulab.InputError, match="seen before with other objects"):
        ioulab.evaluate(iter([([BOX, BOX], [FOUND, FOUND | {"scores": [0.1]}], ["a", "a"])]))
    with pytest.raises(ioulab.InputError, match="objects need task='boxes'"):
        ioulab.Accumulator(3).update([BOX], [FOUND])
