import io
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ioulab.errors import InputError
from ioulab.nightly import arrivals
from ioulab.store.history import read_history
from tests.nightly.projects import GATE, Project, hooked, make_truths, mean_iou, outcomes, spoil
from tests.support import run_ioulab


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project", models=("a", "b"))


def test_it_finds_new_changed_and_removed_files(project):
    assert project.refresh()["decoded"] == 36
    assert project.refresh()["decoded"] == 0
    added = make_truths(2, seed=5, first=12)
    for side in ("truth", "a", "b"):
        project.write(side, added)
        (project.folder / side / "s0.png").unlink()
    project.write("a", {"s1": project.truths["s2"]})
    refreshed = project.refresh()
    assert refreshed["files"] == {
        "truth": {"new": 2, "changed": 0, "removed": 1, "decoded": 2},
        "models/a": {"new": 2, "changed": 1, "removed": 1, "decoded": 3},
        "models/b": {"new": 2, "changed": 0, "removed": 1, "decoded": 2},
    }
    assert refreshed["data_changed"]
    project.assert_right()


def test_a_glob_finds_new_changed_and_removed_checkpoints(project):
    project.dataset["models"] = {"step-*": "runs/*/masks"}
    assert "No model matches" in project.refresh()["warnings"][0]
    for step in (1, 2):
        project.write(f"runs/{step}/masks", spoil(project.truths, 0.1 * step))
    assert project.refresh()["models"]["new"] == ["step-1", "step-2"]
    shutil.rmtree(project.folder / "runs/1")
    project.write("runs/2/masks", project.truths)
    project.write("runs/10/masks", project.truths)
    models = project.refresh()["models"]
    assert [models[kind] for kind in ("new", "changed", "removed")] == [
        ["step-10"],
        ["step-2"],
        ["step-1"],
    ]
    scores = {name: own["scores"]["dataset"] for name, own in project.results["models"].items()}
    assert scores == {"step-2": 1, "step-10": 1}


_EDITS = st.tuples(
    st.sampled_from(["write", "write", "remove", "rename", "rewrite in place"]),
    st.sampled_from(["truth", "a", "b"]),
    st.integers(1, 6),
    st.integers(0, 3),
)


def _edit(project, action, side, index, seed):
    file = project.folder / side / f"s{index}.png"
    if action == "write":
        project.write(side, make_truths(1, seed, first=index))
    elif not file.exists():
        return
    elif action == "remove":
        file.unlink()
    elif action == "rename":
        file.replace(file.with_name(f"s{seed + 1}.png"))
    else:
        before = file.stat()
        project.write(side, make_truths(1, seed, first=index))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@settings(max_examples=10)
@given(
    nights=st.lists(st.lists(_EDITS, min_size=1, max_size=4), min_size=1, max_size=3),
    missing=st.sampled_from(["skip", "empty"]),
)
def test_after_any_edits_a_refresh_equals_a_run_from_scratch(nights, missing):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, ("a", "b"), count=4, uncertainty={"resamples": 20})
        project.dataset |= {"missing": missing, "boundary": True, "objects": True}
        project.refresh()
        for edits in nights:
            for edit in edits:
                _edit(project, *edit)
            refreshed = project.refresh()
        samples = (project.out / "samples.csv").read_text()
        shutil.rmtree(project.out)
        assert refreshed["results"] == project.refresh()["results"]
        assert samples == (project.out / "samples.csv").read_text()


def _png(mask):
    stream = io.BytesIO()
    Image.fromarray(mask.astype(np.uint8)).save(stream, "PNG")
    return stream.getvalue()


def test_of_ten_thousand_masks_only_the_changed_hundred_are_opened(tmp_path):
    project = Project(tmp_path, count=0, uncertainty={"resamples": 0})
    masks = list(make_truths(50).values())
    files, random = list(map(_png, masks)), np.random.default_rng(0)
    chosen = {side: random.integers(0, 50, 10_000) for side in ("truth", "a")}
    for side, picks in chosen.items():
        (tmp_path / side).mkdir()
        for index, pick in enumerate(picks):
            (tmp_path / side / f"{index}.png").write_bytes(files[pick])
    assert project.refresh()["decoded"] == 20_000
    changed = set()
    for index in random.choice(10_000, 100, replace=False):
        side = "a" if index % 2 else "truth"
        chosen[side][index] = (chosen[side][index] + 1) % 50
        changed.add(file := tmp_path / side / f"{index}.png")
        file.write_bytes(files[chosen[side][index]])

    # The interpreter itself reports every file that is opened.
    log = tmp_path / "opened"
    hook = f"""
import sys
log = open({str(log)!r}, "a", buffering=1)
sys.addaudithook(
    lambda event, a: event == "open" and str(a[0]).endswith(".png") and log.write(f"{{a[0]}}\\n")
)"""
    done = run_ioulab("refresh", project.config, env=os.environ | hooked(tmp_path / "hook", hook))
    assert set(map(Path, log.read_text().splitlines())) == changed
    assert "0 new, 100 changed, 0 removed. Decoded 100 files." in done.stdout
    sides = ({i: masks[pick] for i, pick in enumerate(picks)} for picks in chosen.values())
    assert project.results["models"]["a"]["scores"]["dataset"] == pytest.approx(mean_iou(*sides))


def test_a_broken_model_or_dataset_does_not_hold_up_the_others(project):
    project.settings["datasets"] = {
        "lost": {"truth": "nowhere", "models": {"a": "a"}},
        "d": project.dataset,
    }
    project.save()
    (project.folder / "a" / "s3.png").write_bytes(b"not a picture")
    done = run_ioulab("refresh", project.config, "--json", status=2)
    assert "s3.png" in done.stderr and "nowhere" in done.stderr
    datasets = json.loads(done.stdout)["datasets"]
    assert datasets["lost"]["results"] is None
    assert datasets["d"]["results"] == project.results
    assert list(project.results["failed_models"]) == ["a"]
    assert "s3.png" in project.summary
    project.assert_right("b")


def test_results_outlive_a_run_that_scores_nothing(project):
    project.refresh()
    before = project.results
    (project.folder / "truth").rename(project.folder / "unmounted")
    project.refresh(status=2)
    assert project.results == before
    (project.folder / "unmounted").rename(project.folder / "truth")
    refreshed = project.refresh()
    assert (refreshed["decoded"], refreshed["data_changed"]) == (0, False)


def test_history_is_only_added_to_and_reaches_the_report(project):
    project.refresh()
    first = project.history
    project.write("a", project.truths)
    project.refresh()
    assert len(project.history) == 2 and first.items() <= project.history.items()
    old, new = read_history(project.out).runs
    assert old["data_digest"] == new["data_digest"]
    assert old["models"]["b"] == new["models"]["b"]
    assert old["models"]["a"]["scores"]["dataset"] < new["models"]["a"]["scores"]["dataset"] == 1
    assert "new predictions moved a" in (project.out / "report.html").read_text()


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:50], lambda text: text.replace('"samples": 12', '"samples": 13'), list],
)
def test_a_damaged_entry_is_reported_and_left_as_it_is(project, damage):
    project.refresh()
    entry = project.out / "history" / "000001.json"
    entry.write_text(str(damage(entry.read_text())))
    damaged = project.history
    assert "000001.json is damaged" in project.refresh()["warnings"][0]
    assert list(project.history) == ["000001.json", "000002.json"]
    assert damaged.items() <= project.history.items()


def test_a_newer_history_is_refused(project, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("ioulab.store.history.FORMAT", 2)
        project.refresh()
    with pytest.raises(InputError, match="upgrade"):
        read_history(project.out)


class TestCommands:
    @pytest.mark.parametrize("output", ["{output}", '"{output}"', "'{output}'"])
    def test_placeholders_stay_text(self, project, output):
        name = 'it\'s $(touch ran) "new"; `touch ran`'
        command = f"echo {{model}} of {{dataset}}; cp {{truth}}/*.png {output}; test -f config.yaml"
        project.dataset["models"] = {name: {"path": name, "command": command}}
        project.refresh()
        assert project.results["models"][name]["scores"]["dataset"] == 1
        (log,) = project.out.glob("logs/predict/*.log")
        assert log.read_text() == f"{name} of d\n"
        assert not (project.folder / "ran").exists()

    def test_old_output_is_not_scored_when_the_command_fails(self, project):
        project.dataset["models"]["a"] = {"path": "a", "command": "echo out of memory >&2; exit 7"}
        assert "status 7 (out of memory)" in project.refresh(status=2)["models"]["failed"]["a"]
        assert list(project.results["models"]) == ["b"]

    def test_a_timeout_stops_the_command_and_its_children(self, project):
        command = "sleep 600 & echo $! > child; wait"
        project.dataset["models"]["a"] = {"path": "a", "command": command, "timeout": 1}
        assert "within 1 s" in project.refresh(status=2)["models"]["failed"]["a"]
        child = int((project.folder / "child").read_text())
        assert not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie"
        project.assert_right("b")

    def test_a_glob_is_expanded_after_its_command(self, project):
        project.dataset["models"] = {"run": {"path": "run*", "command": "cp -r a run1"}}
        assert project.refresh()["models"]["new"] == ["run/1"]

    def test_a_cross_validated_model_is_predicted_once_a_fold(self, project):
        command = (
            'echo {fold} >> calls; while read -r id; do cp "a/$id.png" {output}; done < {test}'
        )
        project.dataset["splits"] = {"cv": {"folds": 3}}
        project.dataset["models"]["cv"] = {"path": "cv/{fold}", "split": "cv", "command": command}
        project.settings["gates"] = [GATE]
        project.refresh()
        assert outcomes(project.refresh())["cv"] == "passed"
        assert (project.folder / "calls").read_text().split() == ["0", "1", "2"]
        assert project.results["models"]["cv"]["scores"] == project.results["models"]["a"]["scores"]
        project.write("a", spoil(project.truths, 0.5))
        project.dataset["models"]["cv"]["command"] += " # retrained"
        assert outcomes(project.refresh(status=1))["cv"] == "regressed"


class TestFilesStillBeingWritten:
    """The writer takes a step whenever the refresh waits, so that no test races the clock."""

    @pytest.fixture
    def while_waiting(self, project, monkeypatch):
        project.settings["gates"] = [GATE]
        project.dataset["missing"] = "empty"
        project.refresh()
        project.settings["refresh"] = {"settle": 3600}

        class Clock:
            time = staticmethod(time.time)

            def __init__(self):
                self.steps, self.waits = [], []

            def sleep(self, seconds):
                self.waits.append(seconds)
                if self.steps:
                    self.steps.pop(0)()

        monkeypatch.setattr(arrivals, "time", clock := Clock())
        return clock

    def growing(self, file, mask):
        """Start a file, and return steps that add to it, the last of which completes it."""
        content = _png(mask)
        file.write_bytes(content[:10])
        return [lambda end=end: file.write_bytes(content[:end]) for end in (20, 30, None)]

    def test_files_just_copied_in_count(self, project, while_waiting):
        project.write("a", project.truths)
        assert project.refresh()["decoded"] == 12
        assert len(while_waiting.waits) == 1
        project.assert_right()

    def test_a_copy_that_ends_during_the_wait_counts(self, project, while_waiting):
        while_waiting.steps = self.growing(project.folder / "a/s0.png", project.truths["s0"])[-1:]
        assert project.refresh()["decoded"] == 1
        project.assert_right()

    def test_old_files_are_not_waited_for(self, project, while_waiting):
        project.write("a", project.truths)
        for path in (project.folder / "a", *(project.folder / "a").iterdir()):
            os.utime(path, (0, 0))
        assert project.refresh()["decoded"] == 12
        assert not while_waiting.waits

    def test_files_dated_in_the_future_count(self, project, while_waiting):
        project.write("a", project.truths)
        os.utime(project.folder / "a/s0.png", (time.time() + 1e8,) * 2)
        assert project.refresh()["decoded"] == 12
        project.refresh()
        assert while_waiting.waits == [3600]
        project.assert_right()

    def test_a_model_being_rewritten_keeps_its_last_scores(self, project, while_waiting):
        before = project.results["models"]["a"]
        project.write("a", {"s1": project.truths["s1"]})
        (project.folder / "a/s2.png").rename(project.folder / "s2.png")
        while_waiting.steps = self.growing(project.folder / "a/s0.png", project.truths["s0"])
        refreshed = project.refresh()
        assert refreshed["models"]["waiting"] == ["a"]
        assert outcomes(refreshed) == {"a": "postponed", "b": "passed"}
        assert project.results["models"]["a"] == before

        while_waiting.steps.pop()()
        (project.folder / "s2.png").rename(project.folder / "a/s2.png")
        assert outcomes(project.refresh())["a"] == "passed"
        project.assert_right()

    def test_a_prediction_being_written_is_not_scored_as_missing(self, project, while_waiting):
        added = make_truths(1, first=12)
        project.write("truth", added)
        project.write("b", added)
        steps = self.growing(project.folder / "a/s12.png", added["s12"])
        while_waiting.steps = [lambda: None, *steps]
        assert outcomes(project.refresh()) == {"a": "postponed", "b": "passed"}
        assert list(project.results["models"]) == ["b"]
        project.assert_right("b")

    def test_a_truth_being_written_is_left_for_the_next_run(self, project, while_waiting):
        added = make_truths(1, first=12)
        project.write("a", added)
        project.write("b", added)
        while_waiting.steps = self.growing(project.folder / "truth/s12.png", added["s12"])[:2]
        assert set(outcomes(project.refresh()).values()) == {"postponed"}
        assert project.results["models"]["a"]["samples"] == 12
        project.write("truth", added)
        assert set(outcomes(project.refresh()).values()) == {"passed"}
        project.assert_right()

    def test_a_file_that_stays_cut_short_is_an_error(self, project, while_waiting):
        self.growing(project.folder / "a/s0.png", project.truths["s0"])
        refreshed = project.refresh(status=2)
        assert list(refreshed["models"]["failed"]) == ["a"]
        assert outcomes(refreshed)["a"] == "postponed"
