import copy
import io
import pickle
import warnings

import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate, one_hot
from torchmetrics import Metric, MetricCollection
from torchmetrics.classification import (
    BinaryJaccardIndex,
    MulticlassJaccardIndex,
    MultilabelJaccardIndex,
)
from torchmetrics.segmentation import MeanIoU

import ioulab
from ioulab.torch import SegmentationMetric
from tests.training.devices import Remote, remote
from tests.training.scenes import CLASSES, VOID, in_batches, streets, with_void

LOGITS, TARGET = streets()
LABELS = LOGITS.argmax(1)
ON_EITHER_DEVICE = pytest.mark.parametrize(
    "place", [torch.as_tensor, remote], ids=["cpu", "device"]
)


def computed(metric, preds, target, size=100):
    for batch in in_batches(size, preds, target):
        metric.update(*batch)
    return metric.compute()


def hot(labels):
    return one_hot(labels, CLASSES).movedim(-1, 1)


@pytest.fixture(scope="module")
def expected():
    return ioulab.evaluate(TARGET.numpy(), LABELS.numpy(), classes=CLASSES).flat()


@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_it_equals_jaccard_and_mean_iou_for_any_batch_size(size, expected):
    voided = with_void(TARGET)
    ours = computed(
        SegmentationMetric(num_classes=CLASSES, ignore_index=VOID), LOGITS, voided, size
    )
    for average, suffix in {"macro": "", "micro": "-micro", "weighted": "-weighted"}.items():
        theirs = MulticlassJaccardIndex(CLASSES, average, ignore_index=VOID)
        assert ours[f"torchmetrics-jaccard{suffix}"] == pytest.approx(
            computed(theirs, LOGITS, voided, size).item()
        )
    ours = computed(SegmentationMetric(CLASSES), LABELS, TARGET, size)
    assert ours == expected
    theirs = computed(MeanIoU(CLASSES, input_format="index"), LABELS, TARGET, size)
    assert ours["torchmetrics-meaniou"] == pytest.approx(theirs.item())
    theirs = computed(MeanIoU(CLASSES, per_class=True), hot(LABELS), hot(TARGET), size)
    assert ours["torchmetrics-meaniou-per-class"] == pytest.approx(theirs[theirs >= 0].mean())


FORMS = {
    "labels": (LABELS, TARGET),
    "logits": (LOGITS.clone().requires_grad_(), TARGET),
    "bfloat16": (hot(LABELS).bfloat16() * 300 - 44, TARGET.to(torch.uint8)),
    "half": (LOGITS.softmax(1).half() + hot(LABELS), TARGET.short()),
    "channels last in memory": (LOGITS.to(memory_format=torch.channels_last), TARGET),
    "channels on the last axis": (LOGITS.movedim(1, -1), TARGET),
    "a target with one channel": (LOGITS, TARGET[:, None].float()),
    "one-hot": (hot(LABELS), hot(TARGET).bool()),
    "logits and one-hot": (LOGITS, hot(TARGET).float()),
    "points": (LOGITS.flatten(2), TARGET.flatten(1)),
    "volumes": (LOGITS.reshape(7, CLASSES, 6, 5, 8), TARGET.reshape(7, 6, 5, 8)),
    "volumes of labels": (LABELS.reshape(7, 6, 5, 8), TARGET.reshape(7, 6, 5, 8)),
}


@ON_EITHER_DEVICE
@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_same_and_only_counts_leave_the_device(form, place, expected):
    Remote.copied = 0
    assert computed(SegmentationMetric(CLASSES), *map(place, FORMS[form])) == expected
    assert Remote.copied <= len(TARGET) * 2 * CLASSES**2


def test_a_list_of_sizes_and_a_flattened_batch(expected):
    metric = SegmentationMetric(CLASSES)
    metric.update([LOGITS[0, :, :4], LOGITS[0, :, 4:]], [TARGET[0, :4], TARGET[0, 4:]])
    metric.update(LOGITS[1:].movedim(1, -1).reshape(-1, CLASSES), TARGET[1:].ravel())
    assert metric.compute()["dataset"] == expected["dataset"]
    assert metric.results().document["models"]["prediction"]["samples"] == 3


@ON_EITHER_DEVICE
def test_thresholds_equal_binary_and_multilabel_jaccard(place):
    logits, target = LOGITS[:, 1:2], (TARGET == 1).long()
    ours = computed(SegmentationMetric(binary=True, threshold=0), place(logits), place(target))
    assert ours["foreground-dataset"] == pytest.approx(BinaryJaccardIndex()(logits[:, 0], target))
    several = hot(TARGET) | hot(TARGET.flip(0))
    overlapping = {"channels": "overlapping"}
    metric = SegmentationMetric(CLASSES, threshold=0, truth_options=overlapping, **overlapping)
    ours = computed(metric, place(LOGITS), place(several))
    assert ours["dataset"] == pytest.approx(MultilabelJaccardIndex(CLASSES)(LOGITS, several))


@ON_EITHER_DEVICE
def test_small_logits_are_resized_and_negative_void_is_left_out(place):
    small, target = LOGITS[..., ::2, ::3], TARGET.masked_fill(TARGET == 3, -100)
    metric = SegmentationMetric(CLASSES, ignore=-100, resize="nearest")
    large = interpolate(small, TARGET.shape[1:], mode="nearest-exact")
    assert computed(metric, place(small), place(target))["torchmetrics-jaccard"] == pytest.approx(
        MulticlassJaccardIndex(CLASSES, ignore_index=-100)(large, target)
    )
    assert metric.results().document["models"]["prediction"]["resized"] == 7


@pytest.mark.parametrize("shape", [(12, 20), (6, 5, 8)])
def test_contours_and_distances_equal_the_pipelines(shape):
    settings = {"classes": CLASSES, "ignore": VOID, "boundary": True, "surface": True}
    settings |= {"objects": True, "lesions": True, "errors": True, "spacing": 0.5}
    preds, target = (side.reshape(-1, *shape) for side in (LABELS, with_void(TARGET)))
    expected = ioulab.evaluate(target.numpy(), preds.numpy(), **settings).flat()
    assert {"boundary", "hd95", "per-instance", "boundary-error"} <= expected.keys()
    metric = SegmentationMetric(**settings)
    assert computed(metric, remote(preds), remote(target), 3) == expected
    assert "hd95" in metric.results().to_html()


@ON_EITHER_DEVICE
@pytest.mark.parametrize(
    ("preds", "message"),
    [
        (LOGITS[:, 0], "declare a 'threshold'"),
        (LOGITS.index_fill(1, torch.tensor([3]), torch.nan), "holds NaN"),
        (LABELS + 2**40, "too far from zero"),
        (LOGITS[..., :10], "resize: nearest"),
        (hot(LABELS) * 0, "extra axis"),
        (LABELS[:3], "has 3 samples"),
    ],
)
def test_a_bad_batch_is_refused_and_nothing_is_lost(preds, message, place, expected):
    metric = SegmentationMetric(CLASSES)
    metric.update(LABELS, TARGET)
    with pytest.raises(ioulab.InputError, match=message):
        metric(place(preds), place(TARGET))
    assert metric.compute() == expected


def test_swapped_arguments_warn():
    metric = SegmentationMetric(CLASSES)
    with pytest.warns(UserWarning, match="look swapped"):
        metric.update(TARGET, LOGITS)
    assert "look swapped" in metric.results().warnings[0]


def test_forward_scores_the_batch_and_compute_the_epoch(expected):
    metric = SegmentationMetric(CLASSES)
    assert isinstance(metric, Metric)
    for batch in in_batches(4, LOGITS, TARGET):
        theirs = MulticlassJaccardIndex(CLASSES)(*batch)
        assert metric(*batch)["torchmetrics-jaccard"] == pytest.approx(theirs)
    assert metric.compute() == expected
    metric.reset()
    with pytest.warns(UserWarning, match="before the ``update``"):
        assert metric.compute() == {}


def test_a_batch_of_only_background_and_void_does_not_stop_training():
    metric, background = SegmentationMetric(2, ignore=VOID), with_void(TARGET * 0)
    with warnings.catch_warnings(action="error"):
        assert metric(TARGET * 0, background)["micro"] == 1
    with pytest.warns(UserWarning, match="255 is most likely the foreground"):
        metric.compute()


def test_a_collection_shares_only_the_states_of_metrics_that_count_alike():
    members = {
        "low": SegmentationMetric(binary=True, threshold=0.3),
        "same": SegmentationMetric(binary=True, threshold=0.3, by_class="iou"),
        "high": SegmentationMetric(binary=True, threshold=0.7),
        "theirs": BinaryJaccardIndex(0.7),
    }
    collection = MetricCollection(members, prefix="val/")
    scores, target = LOGITS[:, 1].sigmoid(), (TARGET == 1).long()
    scores[:2] = scores[:2].round()  # both thresholds agree on the first batch
    for _ in range(2):
        collection.reset()
        steps = (collection.update, collection, collection.update, collection)
        for step, batch in zip(steps, in_batches(2, scores, target), strict=True):
            step(*batch)
        result = collection.compute()
        assert result["val/high_foreground-dataset"] == pytest.approx(result["val/theirs"])
        low = BinaryJaccardIndex(0.3)(scores, target)
        assert result["val/low_foreground-dataset"] == pytest.approx(low)
        assert result["val/same_iou/foreground"] == pytest.approx(low)
    assert sorted(map(sorted, collection.compute_groups.values())) == [
        ["high"],
        ["low", "same"],
        ["theirs"],
    ]


def test_ids_pass_through_a_collection_and_count_a_repeat_once(expected):
    collection = MetricCollection([SegmentationMetric(CLASSES), MulticlassJaccardIndex(CLASSES)])
    for ids in torch.tensor([[0, 1, 2, 3], [4, 5, 6, 0]]):
        collection.update(LOGITS[ids], TARGET[ids], ids=ids)
    result = collection.compute()
    assert result.pop("MulticlassJaccardIndex") != pytest.approx(result["torchmetrics-jaccard"])
    assert result == expected
    collection.update(TARGET[:1], TARGET[:1], ids=[0])
    with pytest.raises(ioulab.InputError, match="reset between epochs"):
        collection.compute()


def test_its_state_is_cloned_pickled_merged_and_saved_as_weights(expected):
    metric = SegmentationMetric(CLASSES).double().to("cpu")
    metric.update(LOGITS[:4], TARGET[:4], ids=range(4))
    metric.persistent(True)
    torch.save(metric.state_dict(), saved := io.BytesIO())
    state = torch.load(io.BytesIO(saved.getvalue()), weights_only=True)
    loaded, merged, unlike = (SegmentationMetric(n) for n in (CLASSES, CLASSES, CLASSES + 1))
    loaded.load_state_dict(copy.copy(state))
    merged.merge_state(metric)
    for other in (metric.clone(), pickle.loads(pickle.dumps(metric)), loaded, merged):
        other.update(LOGITS[4:], TARGET[4:], ids=np.arange(4, 7))
        assert other.compute() == expected
    unlike.load_state_dict(state)
    with pytest.raises(ioulab.InputError, match="other settings"):
        unlike.results()
