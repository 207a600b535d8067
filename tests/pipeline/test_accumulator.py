import pickle
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ioulab

TRUTH, PREDICTION = np.random.default_rng(1).integers(0, 4, (2, 9, 3, 4))
ORDER_FREE = ("dataset", "micro", "per-image", "per-class", "frequency-weighted", "monai")


@pytest.fixture(scope="module")
def expected():
    return ioulab.evaluate(TRUTH, PREDICTION, classes=3, ignore=3).scores["prediction"]


@settings(max_examples=20)
@given(order=st.permutations(range(9)), size=st.integers(1, 9), ranks=st.integers(1, 3))
def test_batch_size_order_and_ranks_change_nothing(expected, order, size, ranks):
    named, unnamed = ([ioulab.Accumulator(3, ignore=3) for _ in range(ranks)] for _ in range(2))
    for step, start in enumerate(range(0, 9, size)):
        batch = order[start : start + size]
        named[step % ranks].update(TRUTH[batch], PREDICTION[batch], ids=batch)
        unnamed[step % ranks].update(TRUTH[batch], PREDICTION[batch])
    assert sum(pickle.loads(pickle.dumps(named))).scores() == expected
    scores = sum(unnamed).scores()
    assert [scores[n] for n in ORDER_FREE] == pytest.approx([expected[n] for n in ORDER_FREE])


def test_a_sampler_that_pads_counts_each_sample_once(expected):
    ranks = [ioulab.Accumulator(3, ignore=3) for _ in range(2)]
    for rank, ids in zip(ranks, ([0, 2, 4, 6, 8], [1, 3, 5, 7, 0]), strict=True):
        rank.update(torch.tensor(TRUTH[ids]), torch.tensor(PREDICTION[ids]), ids=torch.tensor(ids))
    total = ranks[0] + ranks[1]
    assert (len(total), len(ranks[0])) == (9, 5)
    assert total.scores() == expected


def test_one_id_with_two_predictions_is_refused_and_nothing_is_added():
    accumulator = ioulab.Accumulator(4)
    accumulator.update(TRUTH[0], PREDICTION[0], ids="a")
    with pytest.raises(ioulab.InputError, match="sample a: was seen before"):
        accumulator.update(TRUTH[:2], TRUTH[:2], ids=["b", "a"])
    assert len(accumulator) == 1
    accumulator.reset()
    with pytest.raises(ioulab.InputError, match="counted nothing"):
        accumulator.scores()


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        (PREDICTION[:3], "has 3 samples"),
        (PREDICTION[:, :2], "has shape"),
        (PREDICTION + 1, "undeclared label values: 4"),
        (PREDICTION / 7, "threshold"),
    ],
)
def test_bad_batches_are_refused(prediction, message):
    accumulator = ioulab.Accumulator(4)
    with pytest.raises(ioulab.InputError, match=message):
        accumulator.update(TRUTH, prediction)
        accumulator.scores()


def test_accumulators_of_other_classes_do_not_add():
    with pytest.raises(ioulab.InputError, match="different classes"):
        ioulab.Accumulator(3) + ioulab.Accumulator(4)


def test_compute_gives_the_scores_that_are_defined(expected):
    accumulator = ioulab.Accumulator(3, ignore=3)
    accumulator.update(TRUTH, PREDICTION)
    figures = accumulator.compute(by_class="iou")
    assert figures.items() >= {n: v for n, v in expected.items() if v is not None}.items()
    assert None in expected.values()
    assert {type(value) for value in figures.values()} == {float}
    assert np.mean([figures[f"iou/{c}"] for c in range(3)]) == pytest.approx(expected["dataset"])


LOGITS = np.random.default_rng(2).normal(size=(9, 4, 6, 8))


@pytest.mark.parametrize("form", [np.asarray, torch.tensor])
@pytest.mark.parametrize(
    ("settings", "given", "meant"),
    [
        ({"threshold": 0}, LOGITS[:, 0, :3, :4], LOGITS[:, 0, :3, :4] > 0),
        ({"threshold": 0, "channel": 1}, LOGITS[:, :2, :3, :4], LOGITS[:, 1, :3, :4] > 0),
        (
            {"channels": "argmax", "channel_axis": 0},
            LOGITS[..., :3, :4],
            LOGITS.argmax(1)[:, :3, :4],
        ),
        ({"resize": "nearest"}, LOGITS, LOGITS.argmax(1)[:, 1::2, 1::2]),
        ({"prediction_options": {"transpose": True}}, PREDICTION.swapaxes(1, 2), PREDICTION),
    ],
)
def test_the_reading_options_survive_a_pickle(settings, given, meant, form):
    read, plain = (
        pickle.loads(pickle.dumps(ioulab.Accumulator(4, **settings))),
        ioulab.Accumulator(4),
    )
    read.update(form(TRUTH), form(given))
    plain.update(TRUTH, meant)
    assert read.compute() == plain.compute()


def test_every_setting_and_table_survives_a_pickle_and_a_sum():
    settings = {"classes": 4, "boundary": {"width": "2mm"}, "surface": True, "group": r"^\D"}
    settings |= {"truth_map": {3: None}, "conventions": {"mine": {"absent": 1}}}
    ids = [f"{'ab'[index % 2]}{index}" for index in range(9)]
    settings["spacing"] = {id_: [1 + index, 2] for index, id_ in enumerate(ids)}
    parts = [ioulab.Accumulator(**settings) for _ in range(2)]
    for part, span in zip(parts, (slice(5), slice(4, 9)), strict=True):
        part.update(TRUTH[span], PREDICTION[span], ids=ids[span])
    by_id = [dict(zip(ids, side, strict=True)) for side in (TRUTH, PREDICTION)]
    total = parts[0] + pickle.loads(pickle.dumps(parts[1]))
    assert total.compute() == ioulab.evaluate(*by_id, **settings).flat()
    assert {"mine", "boundary", "hd95"} < total.compute().keys()
    assert len(parts[0]) == 5


def test_scores_as_the_truth_bring_a_warning_unless_they_are_declared():
    labels = LOGITS.argmax(1)
    with pytest.warns(UserWarning, match="look swapped") as caught:
        ioulab.Accumulator(4).update(LOGITS, labels)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="look swapped"):
        ioulab.evaluate(LOGITS, labels, classes=4)
    with pytest.warns(UserWarning, match="look swapped"), pytest.raises(ioulab.InputError):
        ioulab.Accumulator(binary=True, threshold=0).update(LOGITS[:, 0], labels > 0)
    with warnings.catch_warnings(action="error"):
        ioulab.Accumulator(4, truth_options={"channels": "argmax"}).update(LOGITS, labels)
        ioulab.Accumulator(4).update(labels.astype(float), LOGITS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"surface": True}, "surface: needs the classes"),
        ({"classes": 3, "missing": "skip"}, "does not apply batch by batch"),
        ({"classes": 3, "boundry": True}, "did you mean 'boundary'"),
    ],
)
def test_bad_settings_are_refused_before_the_first_batch(settings, message):
    with pytest.raises(ioulab.InputError, match=message):
        ioulab.Accumulator(**settings)
