"""Which objects and frames DAVIS scores, and how proposals are matched."""

import numpy as np
import pytest
from pytest import approx

import ioulab
from ioulab.errors import InputError
from tests.conventions.scoring import scorer_of, scores_of
from tests.parity.recorded import RECORDS, figures_of
from tests.parity.shapes import videos_with_proposals

QUICK = {"uncertainty": {"resamples": 0}}


def frames(*rows):
    return {f"video/{at}": np.array([row]) for at, row in enumerate(rows) if row}


def test_each_object_of_each_sequence_weighs_the_same_and_the_end_frames_are_skipped():
    wrong = ([1, 1, 1, 1], [0, 0, 0, 0])
    pairs = [
        *(([2, 0, 0, 0], [0] * 4), ([1, 1, 2, 0], [1, 0, 2, 3]), ([1, 255, 0, 0], [1, 1, 0, 0])),
        *(wrong, wrong, ([1, 1, 1, 1], [1, 0, 0, 0]), wrong),
        *(wrong, wrong),
    ]
    scores = scores_of(*zip(*pairs, strict=True), groups=list("aaaabbbcc"), classes=4, ignore=255)
    # Object 1 of a: 1/2, and 1/2 with void as background. Object 2: 1, and 1 when rightly gone.
    assert scores["davis"] == approx((1 / 2 + 1 + 1 / 4) / 3)


def test_the_objects_are_the_ids_up_to_the_greatest_of_the_first_frame():
    truths, predictions = [[2, 0, 0], [2, 2, 3], [0, 0, 0]], [[0] * 3, [2, 0, 0], [0] * 3]
    custom = {"seen": {"base": "davis", "tracks": "seen"}}
    scores = scores_of(truths, predictions, classes=4, custom=custom)
    assert scores["davis"] == (1 + 1 / 2) / 2  # 1 is rightly missing, and 3 comes too late
    assert scores["seen"] == (1 / 2 + 0) / 2


def test_a_binary_sequence_is_scored_even_if_its_object_never_shows():
    truths, predictions = [[0, 0]] * 3 + [[1, 1]] * 3, [[0, 0]] * 3 + [[1, 0]] * 3
    scorer = scorer_of(truths, predictions, groups=list("aaabbb"), binary=True)
    assert scorer.scores()["davis"].value == 0.75
    assert scorer.per_sample()["davis"].tolist() == [1, 1, 1, 0.5, 0.5, 0.5]


@pytest.mark.parametrize("skipped", [{0}, {4}, {0, 4}, {0, 1, 4}])
def test_skipped_frames_keep_their_places(skipped):
    truth = frames([2, 0, 0, 0], *[[1, 1, 1, 1]] * 4)
    found = [[1] * hits + [0] * (4 - hits) for hits in range(5)]
    prediction = frames(*(None if at in skipped else row for at, row in enumerate(found)))
    results = ioulab.evaluate(truth, prediction, classes=3, missing="skip", **QUICK)
    of_first_object = np.mean([hits / 4 for hits in {1, 2, 3} - skipped])
    assert figures_of(results)["davis"] == approx((of_first_object + 1) / 2)


def test_a_manifest_need_not_list_the_skipped_samples(tmp_path):
    (manifest := tmp_path / "manifest.csv").write_text("id,group\nvideo/1,a\n")
    truth, prediction = frames([1, 0], [1, 1]), frames(None, [1, 0])
    results = ioulab.evaluate(truth, prediction, missing="skip", manifest=manifest, **QUICK)
    assert figures_of(results)["foreground-dataset"] == 0.5


def test_proposals_are_matched_across_batches(monkeypatch):
    monkeypatch.setattr("ioulab.tasks.shards.BATCH_SAMPLES", 1)
    truths, _, proposed = (
        {
            f"{name}/{at}": m
            for name, own in videos_with_proposals(0).items()
            for at, m in enumerate(own[i])
        }
        for i in range(3)
    )
    results = ioulab.evaluate(truths, proposed, proposals=True, cluster={"chunk_size": 3}, **QUICK)
    theirs = RECORDS["source_masks"]["scores"]["videos 0"]
    theirs = {name: score for name, score in theirs.items() if "unsupervised" in name}
    assert {name: figures_of(results)[name] for name in theirs} == approx(theirs, abs=1e-8)
    assert results.document["headline"] == "davis-unsupervised-jf"
    assert not any("map" in warning for warning in results.document["warnings"])


def test_more_than_twenty_proposals_are_refused():
    with pytest.raises(InputError, match="ids up to 20"):
        ioulab.evaluate(frames([1, 0]), frames([21, 0]), classes=30, proposals=True, **QUICK)


def test_proposals_in_volumes_are_refused():
    volumes = [np.ones((5, 6, 7), np.uint8)]
    with pytest.raises(InputError, match="2-D frames"):
        ioulab.evaluate(volumes, volumes, proposals=True, **QUICK)
