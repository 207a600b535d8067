import json
import shlex
import shutil
import sys

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, jaccard_score

from ioulab.errors import InputError
from ioulab.pipeline.cross_validation import folds_of, run_fold
from ioulab.pipeline.project import load_project
from ioulab.pipeline.run import single_job
from ioulab.pipeline.score import count_all, score
from ioulab.pipeline.shell import run_command
from tests.splits.scenes import read_folds_csv, scans, write_scans
from tests.support import run_ioulab, write_masks

TRUTH = scans(range(4))
OWN_FOLDS = {sample: str(int(sample[1]) % 2) for sample in TRUTH}
# Copies each test sample's prediction from a folder, and notes what it was given.
PREDICT = (
    "while read id; do cp guesses/$id.png {output}; done < {test}; "
    "cp {train} trained-on-{fold}.txt; echo {fold} >> runs.txt"
)


def guess(sample):
    mask = TRUTH[sample].copy()
    mask[: 1 + int(sample[1])] = 0
    return mask


def write_project(folder, models, splits=None, **settings):
    write_scans(folder / "truth", range(4))
    write_masks(folder / "guesses", {sample: guess(sample) for sample in TRUTH})
    (folder / "own.csv").write_text("".join(f"{s},{fold}\n" for s, fold in OWN_FOLDS.items()))
    dataset = {
        "truth": "truth",
        "classes": 3,
        "group": r"^p\d+",
        "splits": splits or {"own": {"file": "own.csv"}},
        "models": models,
        **settings,
    }
    config = {"output": "out", "uncertainty": {"resamples": 0}, "datasets": {"scans": dataset}}
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


def evaluated(config_file):
    with single_job(load_project(config_file)) as job:
        for name, model in job.dataset.models.items():
            if model.command:
                for fold in folds_of(job.dataset, name):
                    run_fold(job, name, fold)
        return score(job, count_all(job))


def by_fold(folds, metric, **options):
    def pixels(fold, mask_of):
        return np.concatenate([mask_of(s).ravel() for s in folds if folds[s] == fold])

    return [
        metric(pixels(f, TRUTH.get), pixels(f, guess), **options)
        for f in sorted(set(folds.values()))
    ]


def test_snakemake_splits_runs_each_fold_once_and_reports_the_spread(tmp_path):
    folder = tmp_path / "it's $(touch here) a;b"
    model = {"path": "predicted/{fold}", "split": "cv", "command": PREDICT}
    config = write_project(folder, {"net": model}, {"cv": {"folds": 2}, "own": "own.csv"})
    run_ioulab("run", config, cwd=tmp_path)
    out = folder / "out/scans"
    folds = read_folds_csv(out / "splits/cv/folds.csv")
    assert (folder / "trained-on-0.txt").read_text().split() == [
        s for s in folds if folds[s] != "0"
    ]
    document = json.loads((out / "results.json").read_text())
    assert list(document["splits"]) == ["cv", "own"]
    (spread,) = document["models"]["net"]["folds"].values()
    for name, values in {
        "dataset": by_fold(folds, jaccard_score, average="macro"),
        "dice": by_fold(folds, f1_score, average="macro"),
        "pixel-accuracy": by_fold(folds, accuracy_score),
    }.items():
        assert spread["mean"][name] == pytest.approx(np.mean(values))
        assert spread["sd"][name] == pytest.approx(np.std(values, ddof=1))
    assert "Nothing to be done" in run_ioulab("run", config, cwd=tmp_path).stderr
    assert sorted((folder / "runs.txt").read_text().split()) == ["0", "1"]
    assert not list(tmp_path.rglob("here"))


def test_only_out_of_fold_predictions_are_scored(tmp_path):
    config = write_project(tmp_path, {"net": {"path": "fold_{fold}", "split": "own"}})
    for fold in "01":  # perfect on what it trained on
        masks = {s: guess(s) if OWN_FOLDS[s] == fold else TRUTH[s] for s in TRUTH}
        write_masks(tmp_path / f"fold_{fold}", masks)
    values = evaluated(config)["models"]["net"]["folds"]["own"]["values"]["dataset"]
    assert values == pytest.approx(by_fold(OWN_FOLDS, jaccard_score, average="macro"))


def test_a_detector_may_find_nothing_in_some_images(tmp_path):
    boxes = {"task": "boxes", "classes": None, "detection": {"box_format": "xyxy"}}
    models = {"net": {"path": "fold_{fold}", "split": "own"}}
    config = write_project(tmp_path, models, truth="boxes", **boxes)
    for folder in ("boxes", "fold_0", "fold_1"):
        (tmp_path / folder).mkdir()
    for sample in TRUTH:
        (tmp_path / "boxes" / f"{sample}.txt").write_text("cat 0 0 10 10\n")
        for fold in "01" if sample != "p0_0" else "1":
            (tmp_path / f"fold_{fold}" / f"{sample}.txt").write_text("cat 0.9 0 0 10 10\n")
    values = evaluated(config)["models"]["net"]["folds"]["own"]["values"]["voc2012-ap"]
    assert values == pytest.approx([0.75, 1])


def test_predictions_from_another_split_are_refused(tmp_path):
    config = write_project(tmp_path, {"net": {"path": "fold_{fold}", "split": "own"}})
    for fold in (0, 1):
        write_masks(tmp_path / f"fold_{fold}", scans(range(2 * fold, 2 * fold + 2)))
    with pytest.raises(InputError, match="lacks p2_0, p2_1 of its fold, but holds p1_0"):
        evaluated(config)


def test_each_repeat_is_a_model_and_runs_again_only_for_a_new_truth(tmp_path):
    model = {"path": "predicted/{repeat}/{fold}", "split": "cv", "command": PREDICT}
    config = write_project(tmp_path, {"net": model}, {"cv": {"folds": 2, "repeats": 2}})
    models = evaluated(config)["models"]
    assert {name: list(own["folds"]) for name, own in models.items()} == {
        "net.0": ["cv.0"],
        "net.1": ["cv.1"],
    }
    evaluated(config)
    assert len((tmp_path / "runs.txt").read_text().split()) == 4
    write_masks(tmp_path / "truth", {"p0_0": TRUTH["p0_0"].T})
    evaluated(config)
    assert len((tmp_path / "runs.txt").read_text().split()) == 8


def test_a_command_gets_the_validation_part_and_not_the_buffer(tmp_path, short_searches):
    # The samples lie along a line, a step apart.
    position = {sample: at for at, sample in enumerate(TRUTH)}
    (tmp_path / "m.csv").write_text(
        "id,x,y\n" + "".join(f"{s},{x},0\n" for s, x in position.items())
    )
    command = PREDICT + "; cp {val} validated-on-{fold}.txt"
    model = {"path": "predicted/{fold}", "split": "cv", "command": command}

    def lists_given(split):
        config = write_project(tmp_path, {"net": model}, {"cv": split}, manifest="m.csv")
        assert evaluated(config)["models"]["net"]["folds"]["cv"]["samples"] == [2, 2, 2, 2]
        fold = read_folds_csv(tmp_path / "out/splits/cv/folds.csv")["p0_0"]
        files = (tmp_path / f"{name}-on-{fold}.txt" for name in ("trained", "validated"))
        return [{position[sample] for sample in file.read_text().split()} for file in files]

    split = {"folds": 4, "validation": 0.3}
    train, val = lists_given(split)
    assert len(val) == 2 and train | val == {2, 3, 4, 5, 6, 7} and not train & val
    train, val = buffered = lists_given(split | {"buffer": 1.5})
    assert val and train == {x for x in range(8) if all(abs(x - y) > 1 for y in {0, 1} | val)}
    assert 2 not in val
    # The fold file carries the lists, so a split that is read from it trains on the same.
    shutil.copy(tmp_path / "out/splits/cv/folds.csv", tmp_path / "saved.csv")
    shutil.rmtree(tmp_path / "out")
    assert lists_given({"file": "saved.csv"}) == buffered


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("exit 3", "fold 0: its command ended with status 3"),
        ("false | cat", "status 1"),
        ("true", "wrote nothing"),
        ("cp guesses/p0_0.png {output}", "left p0_1.png, p2_0.png, p2_1.png from an earlier run"),
    ],
)
def test_a_failed_command_does_not_pass_off_old_predictions(tmp_path, command, message):
    model = {"path": "predicted/{fold}", "split": "own"}
    evaluated(write_project(tmp_path, {"net": model | {"command": PREDICT}}))
    with pytest.raises(InputError, match=message):
        evaluated(write_project(tmp_path, {"net": model | {"command": command}}))


@pytest.mark.parametrize(
    ("path", "split", "message"),
    [
        ("p/{fold}", {"fractions": [0.5, 0.5]}, "fixed training part"),
        ("p/{fold}", {"folds": 2, "repeats": 2}, r"put \{repeat\} in its path"),
        ("p", {"folds": 2}, r"needs \{fold\}"),
    ],
)
def test_unsuitable_settings_are_refused(tmp_path, path, split, message):
    with pytest.raises(InputError, match=message):
        evaluated(write_project(tmp_path, {"net": {"path": path, "split": "cv"}}, {"cv": split}))


def test_values_stay_one_word_inside_any_quotes(tmp_path):
    value = "a b'c\"d $(touch x) `touch y`; * \\"
    record = "import json, sys; json.dump(sys.argv[1:], open('seen', 'w'))"
    words = """{test} "in {test}" 'in {test}' \\"{test} "it's {test}" {other} "${fold}" """
    command = f"fold=own; {shlex.join([sys.executable, '-c', record])} {words}"
    values = {"test": value, "fold": "0"}
    assert run_command(command, values, str(tmp_path), subject="net", timeout=None) == 0
    expected = [value, f"in {value}", f"in {value}", f'"{value}', f"it's {value}", "{other}", "own"]
    assert json.loads((tmp_path / "seen").read_text()) == expected
    assert [path.name for path in tmp_path.iterdir()] == ["seen"]
