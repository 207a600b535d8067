import json
import re
import shutil

import numpy as np
import pytest

from ioulab.cli.check import check
from ioulab.errors import InputError
from tests.clusters.services import s3, s3_endpoint  # noqa: F401
from tests.nightly.projects import GATE, Project, make_truths, mean_iou, outcomes, spoil
from tests.support import run_ioulab, write_masks


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, gates=[dict(GATE)])
    assert outcomes(project.refresh()) == {"a": "first"}
    return project


def test_a_regression_stays_until_it_is_mended(project):
    good, bad = project.read("a"), spoil(project.truths, 0.4)
    project.write("a", bad)
    for _ in range(2):
        (verdict,) = project.refresh(status=1)["gates"]
        drop = mean_iou(project.truths, bad) - mean_iou(project.truths, good)
        assert verdict["difference"] == pytest.approx(drop)
        assert verdict["interval"][0] < drop < verdict["interval"][1] < 0
    assert "| **regressed** | a | dataset |" in project.summary
    project.write("a", good)
    assert outcomes(project.refresh()) == {"a": "passed"}


def test_the_command_exits_with_1_until_the_drop_is_accepted(project):
    project.write("a", spoil(project.truths, 0.4))
    errors = run_ioulab("refresh", project.config, status=1).stderr
    assert "Gate on a under dataset: regressed" in errors
    assert project.refresh(status=2, accept=["b"])["problems"][0]["subject"] == "--accept b"
    assert not run_ioulab("refresh", project.config, "--accept", "a").stderr
    assert outcomes(project.refresh()) == {"a": "passed"}


def test_an_improvement_raises_the_baseline(project):
    before = project.read("a")
    project.write("a", project.truths)
    project.refresh()
    project.write("a", before)
    project.refresh(status=1)


def test_a_sure_drop_within_the_tolerance_passes(project):
    project.settings["gates"][0]["tolerance"] = "50 %"
    project.write("a", spoil(project.truths, 0.4))
    (verdict,) = project.refresh()["gates"]
    assert verdict["tolerance"] == 0.5 and verdict["interval"][1] < 0


def test_a_drop_that_may_be_chance_is_reported_and_fails_beyond_the_limit(project):
    good = project.read("a")
    project.write("a", {"s0": spoil(project.truths, 0.3)["s0"]})
    drop = mean_iou(project.truths, project.read("a")) - mean_iou(project.truths, good)
    assert -0.05 < drop < -0.01
    for _ in range(2):  # so it has not become the baseline
        (verdict,) = project.refresh()["gates"]
        assert (verdict["outcome"], verdict["difference"]) == ("doubtful", pytest.approx(drop))
        assert "may be chance" in project.alerts
    project.settings["gates"][0]["limit"] = "1.5%"
    assert "whatever the interval" in project.refresh(status=1)["gates"][0]["note"]


@pytest.mark.parametrize(
    ("count", "settings", "reason"),
    [
        (1, {}, "there is no interval"),
        (12, {"resamples": 0}, "there is no interval"),
        (5, {"level": 0.8}, "an interval over 5 samples is unreliable"),
    ],
)
def test_without_a_reliable_interval_the_tolerance_decides(tmp_path, count, settings, reason):
    project = Project(tmp_path, count=count, gates=GATE | {"limit": 0.9}, uncertainty=settings)
    project.refresh()
    project.write("a", {"s0": spoil(project.truths, 0.5)["s0"]})
    note = project.refresh(status=1)["gates"][0]["note"]
    assert f"{reason}, so the tolerance decided alone" in note


def _harden(project):
    """Relabel three samples, remove one, and add eight that the model gets wrong."""
    added = make_truths(8, seed=1, first=12)
    project.write("truth", added | make_truths(3, seed=2))
    project.write("a", spoil(added, 0.9))
    for side in ("truth", "a"):
        (project.folder / side / "s11.png").unlink()


def test_harder_data_is_reported_but_is_not_a_regression(project):
    before = project.results["models"]["a"]["scores"]["dataset"]
    _harden(project)
    refreshed = project.refresh()
    assert project.results["models"]["a"]["scores"]["dataset"] < before - 0.3
    assert refreshed["data_changed"]
    assert [(v["difference"], v["samples"]) for v in refreshed["gates"]] == [(0, 8)]
    assert f"a scored {before:.4f} on" in project.alerts
    assert outcomes(project.refresh()) == {"a": "lower"}
    project.refresh(accept=["a"])
    assert outcomes(project.refresh()) == {"a": "passed"}


def test_easier_data_does_not_hide_a_regression(project):
    before = project.results["models"]["a"]["scores"]["dataset"]
    added = make_truths(60, seed=1, first=12)
    project.write("truth", added)
    project.write("a", added | spoil(project.truths, 0.3))
    assert project.refresh(status=1)["gates"][0]["samples"] == 12
    assert project.results["models"]["a"]["scores"]["dataset"] > before


def test_a_manifest_need_not_list_removed_samples(project):
    def list_samples():
        rows = (f"{id_},patient {int(id_[1:]) // 2}\n" for id_ in project.read("truth"))
        (project.folder / "samples.csv").write_text("id,group\n" + "".join(rows))

    project.dataset["manifest"] = "samples.csv"
    project.settings["gates"] = [{"convention": "per-group"}]
    list_samples()
    project.refresh(accept=["a"])
    _harden(project)
    list_samples()
    assert project.refresh()["gates"][0]["difference"] == pytest.approx(0, abs=1e-12)


def test_the_baseline_is_scored_under_todays_settings(project):
    """Here the model also numbers its classes anew, which the baseline's predictions do not."""
    project.dataset |= {"ignore": 0, "prediction_map": {10: 0, 11: 1, 12: 2}}
    project.write("a", {sample_id: mask + 10 for sample_id, mask in project.read("a").items()})
    assert project.refresh()["gates"][0]["difference"] == 0


def test_changed_instance_maps_are_a_change_of_data(project):
    project.write("instances", project.truths)
    project.dataset["instances"] = "instances"
    project.refresh()
    project.write("instances", {"s0": np.arange(144).reshape(12, 12)})
    project.write("a", {"s1": project.truths["s1"]})
    assert project.refresh()["gates"][0]["samples"] == 11


def test_an_unreadable_file_without_a_truth_does_not_spoil_the_baseline(project):
    (project.folder / "a" / "preview.png").write_bytes(b"")
    project.refresh()
    project.write("a", spoil(project.truths, 0.4))
    project.refresh(status=1)


def test_a_run_that_cannot_judge_does_not_clear_a_regression(project):
    project.write("a", spoil(project.truths, 0.4))
    project.refresh(status=1)
    (project.folder / "a").rename(project.folder / "away")
    assert outcomes(project.refresh(status=2)) == {"a": "regressed"}
    (project.folder / "away").rename(project.folder / "a")
    project.write("truth", spoil(project.truths, 0.2, seed=9))
    project.refresh(status=1)
    project.refresh(accept=["*"])


def test_on_wholly_new_data_the_recorded_score_is_used(project):
    recorded = project.score
    fresh = make_truths(12, seed=7)
    project.write("truth", fresh)
    project.write("a", fresh)
    (verdict,) = project.refresh()["gates"]
    assert (verdict["outcome"], verdict["difference"]) == ("passed", pytest.approx(1 - recorded))
    project.write("a", spoil(fresh, 0.3))
    project.refresh(status=1)


def test_a_setting_that_needs_the_old_pixels_falls_back_on_the_recorded_score(project):
    recorded = project.score
    project.dataset["boundary"] = True
    project.settings["gates"].append({"convention": "boundary"})
    project.write("a", spoil(project.truths, 0.4))
    plain, new = project.refresh(status=1)["gates"]
    assert plain["difference"] == pytest.approx(project.score - recorded)
    assert new["outcome"] == "unchecked"


def test_a_damaged_history_entry_does_not_hide_a_regression(project):
    project.write("a", spoil(project.truths, 0.4))
    project.refresh(status=1)
    (project.out / "history" / "000002.json").write_text("")
    project.refresh(status=1)


@pytest.mark.parametrize("lost", ["", "truth", "models/a/masks.zarr", "models/a/counts.zarr"])
def test_a_lost_baseline_is_never_replaced_by_todays_files(project, lost):
    (baseline,) = (project.out / "baselines").iterdir()
    shutil.rmtree(baseline / lost)
    project.write("truth", {"s0": project.truths["s1"]})
    project.write("a", spoil(project.truths, 0.4))
    for _ in range(2):
        assert outcomes(project.refresh(status=2)) == {"a": "error"}
    project.assert_right()
    project.refresh(accept=["a"])
    project.refresh()


def test_a_named_baseline(tmp_path):
    gate = GATE | {"baseline": "released", "models": "new *"}
    project = Project(tmp_path, ("released", "new [1]", "new [2]", "other"), gates=[gate])
    for model in ("new [2]", "other"):
        project.write(model, spoil(project.truths, 0.4))
    project.write("new [1]", project.truths)
    assert outcomes(project.refresh(status=1)) == {"new [1]": "passed", "new [2]": "regressed"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"convention": "datset"}, "did you mean 'dataset'"),
        ({"convention": "boundary"}, "has no score for a"),
        ({"models": ["a", "b*"]}, "names 'b*'"),
        ({"baseline": "b"}, "names 'b'"),
        ({"baseline": "a"}, "has no model to compare"),
        ({"tolerance": 2}, "2%"),
    ],
)
def test_a_gate_that_cannot_work_is_an_error(tmp_path, mistake, message):
    project = Project(tmp_path, gates=[GATE | mistake])
    (problem,) = project.refresh(status=2)["problems"]
    assert message in problem["cause"] + problem["remedy"]
    project.assert_right()
    if "has no score" not in message:  # which depends on all the samples
        with pytest.raises(InputError, match=re.escape(message)):
            check(str(project.config))


def test_check_knows_which_models_a_dataset_lacks_or_has_yet_to_get(tmp_path):
    project = Project(tmp_path, gates=[GATE | {"models": ["a", "run/7"]}])
    project.dataset["models"]["run"] = {"path": "runs/*", "command": "train"}
    project.save()
    check(str(project.config))
    project.settings["datasets"]["other"] = project.dataset | {"models": {"run/7": "a"}}
    project.save()
    with pytest.raises(InputError, match="names 'a', and other has no such model"):
        check(str(project.config))


@pytest.mark.parametrize(
    "mistake", [{"datasets": "e"}, {"tolerance": -1}, {"limit": 0.001}, {"models": []}]
)
def test_a_bad_gate_is_refused_with_the_config(tmp_path, mistake):
    with pytest.raises(InputError, match="gates"):
        Project(tmp_path, gates=[GATE | mistake]).refresh()


def test_names_stay_text_in_the_summary(project):
    project.dataset["models"] = {"<img src=x>|[a](b)\n# c": "a"}
    project.refresh()
    (row,) = (line for line in project.summary.splitlines() if line.startswith("| first"))
    assert r"| \<img src=x\>\|\[a\](b)\\n\# c |" in row
    assert "<img" not in project.summary.replace(r"\<", "")


def test_stores_and_baselines_in_a_bucket(tmp_path, s3):  # noqa: F811
    project = Project(tmp_path, gates=[GATE], stores=f"{s3.url}/stores")
    project.refresh()
    project.write("a", spoil(project.truths, 0.4))
    project.refresh(status=1)
    before = s3.filesystem.find(s3.url)
    assert "1 part and" in run_ioulab("prune", project.config).stdout
    assert set(s3.filesystem.find(s3.url)) < set(before)
    assert project.refresh(status=1)["decoded"] == 0
    project.assert_right()


def _write_boxes(folder, count, shift):
    images = [{"id": i, "file_name": f"{i}.jpg", "width": 99, "height": 99} for i in range(count)]
    boxes = [{"image_id": i, "category_id": 1, "bbox": [i, i, 20, 20]} for i in range(count)]
    truth = [box | {"id": i + 1, "area": 400, "iscrowd": 0} for i, box in enumerate(boxes)]
    document = {"images": images, "annotations": truth, "categories": [{"id": 1, "name": "car"}]}
    (folder / "truth.json").write_text(json.dumps(document))
    found = [
        b | {"bbox": [i + shift(i), i, 20, 20], "score": 1 - i / 99} for i, b in enumerate(boxes)
    ]
    (folder / "a.json").write_text(json.dumps(found))


def test_boxes(tmp_path):
    project = Project(tmp_path, count=0, gates=[{"convention": "coco-ap"}])
    project.settings["datasets"]["d"] = {
        "task": "boxes",
        "truth": "truth.json",
        "models": {"a": "a.json"},
    }
    _write_boxes(tmp_path, 10, lambda i: 0)
    assert project.refresh()["decoded"] == 2
    assert project.refresh()["decoded"] == 0
    _write_boxes(tmp_path, 20, lambda i: 0 if i < 10 else 30)
    assert [(v["difference"], v["samples"]) for v in project.refresh()["gates"]] == [(0, 10)]
    # An IoU of 17/23 passes five of the ten thresholds, and half the objects are found.
    _write_boxes(tmp_path, 20, lambda i: 3 if i < 10 else 30)
    assert project.refresh(status=1)["gates"][0]["difference"] == pytest.approx(-0.5 * 51 / 101)


def test_cross_validated_boxes(tmp_path):
    project = Project(tmp_path, count=0, gates=[{"convention": "coco-ap"}])
    model = {"path": "cv/{fold}.json", "split": "cv", "command": "cp a.json {output}"}
    project.settings["datasets"]["d"] = {
        "task": "boxes",
        "truth": "truth.json",
        "splits": {"cv": {"folds": 2}},
        "models": {"a": model},
    }
    _write_boxes(tmp_path, 10, lambda i: 0)
    project.refresh()
    _write_boxes(tmp_path, 12, lambda i: 3)
    (verdict,) = project.refresh(status=1)["gates"]
    assert (verdict["difference"], verdict["samples"]) == (pytest.approx(-0.5), 10)


@pytest.mark.parametrize(("task", "convention"), [("instances", "coco-ap"), ("panoptic", "pq")])
def test_maps_of_object_ids(tmp_path, task, convention):
    project = Project(tmp_path, count=0, gates=[{"convention": convention}])
    project.settings["datasets"]["d"] = {"task": task, "truth": "truth", "models": {"a": "a"}}
    maps = {f"s{i}": np.repeat([[0, 1, 2]], 4, 0).repeat(4 + i, 1) for i in range(8)}
    for side in ("truth", "a"):
        write_masks(tmp_path / side, maps)
    project.refresh()
    write_masks(tmp_path / "a", {id_: maps[id_] % 2 for id_ in list(maps)[1:]})
    assert project.refresh(status=1)["decoded"] == 7


def test_a_gate_on_a_distance(tmp_path):
    """Lower is better, the tolerance is in millimetres, and there are no points to speak of."""

    def squares(shift):
        mask = np.zeros((30, 30), int)
        mask[5:15, 5 + shift : 15 + shift] = 1
        return {f"s{index}": mask for index in range(6)}

    project = Project(tmp_path, count=0, gates=[{"convention": "hd95", "tolerance": 3}])
    project.dataset |= {"classes": 2, "surface": True, "spacing": 2}
    project.write("truth", squares(0))
    for shift, status, change in ((3, 0, None), (1, 0, -4), (2, 0, 2), (4, 1, 4)):
        project.write("a", squares(shift))
        (verdict,) = project.refresh(status)["gates"]
        assert (verdict["score"], verdict["difference"]) == (2 * shift, change)
    assert verdict["limit"] == 15
    project.settings["gates"][0]["tolerance"] = "3%"
    assert "its unit is mm" in project.refresh(status=2)["problems"][0]["cause"]
