"""A score never falls far without a person being told, whatever else changed."""

import os
import shutil
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.nightly.projects import CLASSES, GATE, Project, make_truths, mean_iou, outcomes, spoil

LIMIT = 0.05
SWAPPED = {0: 1, 1: 0, 2: 2}


def started(folder, groups=None, **options):
    """A project of 30 samples after its first night. They are dealt into that many groups."""
    project = Project(folder, **{"count": 30, "gates": [GATE], **options})
    project.dataset["missing"] = "skip"
    if groups:
        rows = "".join(f"s{index},{index % groups}\n" for index in range(30))
        (project.folder / "groups.csv").write_text(f"id,group\n{rows}")
        project.dataset["manifest"] = "groups.csv"
    project.refresh()
    assert not project.alerts
    return project


def ruin(project, is_chosen=lambda index: True):
    truths = project.read("truth")
    project.write("a", spoil({s: m for s, m in truths.items() if is_chosen(int(s[1:]))}, 1))


def lose_predictions(project, indices):
    for index in indices:
        (project.folder / "a" / f"s{index}.png").unlink(missing_ok=True)


def touch_every_truth(project):
    truths = {sample: mask.copy() for sample, mask in project.read("truth").items()}
    for mask in truths.values():
        mask[0, 0] = (mask[0, 0] + 1) % CLASSES
    project.write("truth", truths)


def last_entry(project):
    return project.out / "history" / max(project.history)


def test_two_of_ten_groups_ruined_night_after_night(tmp_path):
    project = started(tmp_path, groups=10)
    good = project.score
    for ruined in (2, 4):
        ruin(project, lambda index, ruined=ruined: index % 10 < ruined)
        (verdict,) = project.refresh(status=1)["gates"]
        assert verdict["difference"] == pytest.approx(project.score - good)
        assert "whatever the interval" in verdict["note"]


def test_two_of_three_groups_ruined_against_a_fixed_model(tmp_path):
    gates = [GATE | {"models": "a"}, GATE | {"baseline": "b"}]
    project = Project(tmp_path, ("a",), count=30, gates=gates)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    project.dataset |= {"models": {"a": "a", "b": "b"}, "group": r"^s(?:(?=\d$)|1|2)"}
    project.refresh()
    ruin(project, lambda index: index >= 10)
    for verdict in project.refresh(status=1)["gates"]:
        assert verdict["outcome"] == "regressed"
        assert "an interval over 3 groups is unreliable" in verdict["note"]


@pytest.mark.parametrize("missing", ["skip", "empty"])
def test_lost_predictions_fail_until_they_are_accepted(tmp_path, missing):
    """As many new predictions hide the loss from any count, and the score hardly moves."""
    project = Project(tmp_path, gates=[GATE | {"tolerance": 0.5}])
    project.dataset["missing"] = missing
    spare = project.read("a")["s0"]
    lose_predictions(project, [0])
    project.refresh()
    project.write("a", {"s0": spare})
    lose_predictions(project, [1])
    for _ in range(2):
        assert "has lost 1 prediction" in project.refresh(status=1)["gates"][0]["note"]
    project.refresh(accept=["a"])
    project.write("truth", make_truths(2, first=12))  # these never had predictions
    assert outcomes(project.refresh()) == {"a": "passed"}


def test_predictions_that_go_and_come_back_ruined(tmp_path):
    project = started(tmp_path)
    good = project.score
    lose_predictions(project, range(27))
    project.refresh(status=1)
    ruin(project, lambda index: index < 27)
    (verdict,) = project.refresh(status=1)["gates"]
    assert (verdict["difference"], verdict["samples"]) == (pytest.approx(project.score - good), 30)


@pytest.mark.parametrize("setting", ["prediction_map", "truth_map"])
def test_an_edited_map(tmp_path, setting):
    """A new map for the truth also lowers the baseline, when that is scored again."""
    project = started(tmp_path, count=8)
    good = project.score
    project.dataset[setting] = SWAPPED
    (verdict,) = project.refresh(status=1)["gates"]
    assert verdict["difference"] == pytest.approx(project.score - good)
    assert ("the recorded score" in verdict["note"]) == (setting == "truth_map")


def test_every_truth_touched_and_the_model_broken(tmp_path):
    project = started(tmp_path)
    good = project.score
    touch_every_truth(project)
    project.write("a", spoil(project.truths, 0.3))
    (verdict,) = project.refresh(status=1)["gates"]
    now = mean_iou(project.read("truth"), project.read("a"))
    assert verdict["difference"] == pytest.approx(now - good)
    assert "only 0 of the baseline's 30 samples" in verdict["note"]


@pytest.mark.parametrize("loss", ["damaged", "deleted"])
def test_a_baseline_lost_with_the_last_entry_fails_until_it_is_accepted(tmp_path, loss):
    """The older baseline that is left is a lower one, which the model still meets."""
    project = started(tmp_path, count=8)
    older = project.read("a")
    project.write("a", project.truths)
    project.refresh()
    last_entry(project).write_text("{") if loss == "damaged" else last_entry(project).unlink()
    project.write("a", older)
    for _ in range(2):
        assert outcomes(project.refresh(status=2)) == {"a": "error"}
    project.refresh(accept=["a"])
    assert outcomes(project.refresh()) == {"a": "passed"}


def test_the_only_entry_damaged_and_the_model_broken(tmp_path):
    project = started(tmp_path, count=8)
    last_entry(project).write_text("")
    ruin(project)
    assert "--accept" in project.refresh(status=2)["problems"][0]["remedy"]


def test_small_steps_add_up(tmp_path):
    project = started(tmp_path, gates=[GATE | {"tolerance": 0.04, "limit": LIMIT}])
    scores = [project.score]
    for share, status in ((0.12, 0), (0.14, 1)):
        project.write("a", spoil(project.truths, share))
        project.refresh(status)
        scores.append(project.score)
    assert max(-np.diff(scores)) < 0.04 and scores[0] - scores[-1] > LIMIT


def test_a_fixed_model_does_not_hide_what_befalls_both(tmp_path):
    gate = GATE | {"tolerance": 0.04, "baseline": "b"}
    project = started(tmp_path, models=("a", "b"), gates=[gate])
    project.dataset["prediction_map"] = SWAPPED
    assert outcomes(project.refresh()) == {"a": "lower"}
    assert "a scored" in project.alerts and "b scored" in project.alerts
    project.refresh(accept=["*"])
    assert not project.alerts
    lose_predictions(project, [0])
    assert "a has lost 1 prediction" in project.refresh(status=1)["gates"][0]["note"]


def _grow(project, seed):
    added = make_truths(10, seed, first=100 + 10 * seed)
    project.write("truth", added)
    project.write("a", spoil(added, 0.7))


def _shrink(project, seed):
    for sample in list(project.read("truth"))[3:]:
        for side in ("truth", "a"):
            (project.folder / side / f"{sample}.png").unlink(missing_ok=True)


def _retrain(share):
    return lambda project, seed: project.write("a", spoil(project.read("truth"), share, seed))


def _erode(project, seed):
    project.write("a", spoil(project.read("a"), 0.02, seed))


def _toggle(key, value):
    def toggle(project, seed):
        if project.dataset.pop(key, None) is None:
            project.dataset[key] = value

    return toggle


MISHAPS = {
    "retrain well": _retrain(0.05),
    "retrain badly": _retrain(0.5),
    "erode": _erode,
    "ruin a few": lambda project, seed: ruin(project, lambda index: index % 6 == seed),
    "lose predictions": lambda project, seed: lose_predictions(project, range(1, 3 + 3 * seed)),
    "touch every truth": lambda project, seed: touch_every_truth(project),
    "relabel some": lambda project, seed: project.write("truth", make_truths(3, seed + 1)),
    "add hard samples": _grow,
    "remove most samples": _shrink,
    "remap predictions": _toggle("prediction_map", SWAPPED),
    "remap the truth": _toggle("truth_map", SWAPPED),
    "ignore a class": _toggle("ignore", 2),
    "damage the last entry": lambda project, seed: (
        project.history and last_entry(project).write_text("{}")
    ),
    "delete the history": lambda project, _: shutil.rmtree(project.out / "history", True),
    "delete the baselines": lambda project, _: shutil.rmtree(project.out / "baselines", True),
}
_NIGHTS = st.tuples(
    st.lists(st.tuples(st.sampled_from(list(MISHAPS)), st.integers(0, 3)), min_size=1, max_size=3),
    st.sampled_from([False, False, False, True]),
)


@settings(max_examples=int(os.environ.get("IOULAB_NIGHTS", 5)))
@given(nights=st.lists(_NIGHTS, min_size=4, max_size=4), is_fixed=st.booleans())
def test_over_any_nights_a_far_fall_is_told_until_it_is_accepted(nights, is_fixed):
    with tempfile.TemporaryDirectory() as folder:
        gate = GATE | ({"baseline": "b"} if is_fixed else {})
        project = Project(folder, gates=[gate], uncertainty={"resamples": 50})
        project.dataset["missing"] = "skip"
        if is_fixed:  # a weak model, which lets much through
            project.write("b", spoil(project.truths, 0.6))
            project.dataset["models"]["b"] = "b"
        project.refresh()
        best = project.score
        for mishaps, accepts in nights:
            for name, seed in mishaps:
                MISHAPS[name](project, seed)
            refreshed = project.refresh(status=None, accept=["*"] * accepts)
            is_told = bool(project.alerts or refreshed["problems"])
            if "a" in refreshed["models"]["failed"]:
                assert project.status == 2
            elif accepts:
                best = project.score
            else:
                assert is_told or project.score >= best - LIMIT, project.summary
                best = max(best, project.score)
