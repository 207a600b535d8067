"""A project that was refreshed on two nights with store format 1. Its archive is frozen."""

import json
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray
from PIL import Image

import ioulab
from ioulab.api.explain import open_results
from ioulab.nightly.prune import prune_project
from ioulab.nightly.refresh import refresh_project
from ioulab.store import folder
from ioulab.store.history import read_history
from tests.nightly.projects import spoil
from tests.support import contents, flattened, write_masks

DATASETS = ("maps", "things")


@pytest.fixture
def project(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1_project.tar.xz")) as archive:
        archive.extractall(tmp_path / "project", filter="data")
    return tmp_path / "project"


def masks_in(folder):
    files = sorted(folder.rglob("*.png"))
    return {str(f.relative_to(folder).with_suffix("")): np.asarray(Image.open(f)) for f in files}


def results_of(project, dataset):
    return json.loads((project / "results" / dataset / "results.json").read_text())


def assert_opens_whole(project):
    """With the docs' recipe, `read_mask` and `open_masks`."""
    truths, out = masks_in(project / "truth"), project / "results/maps"
    counts = xarray.open_zarr(out / "models/net/counts.zarr")
    by_class = (
        counts[["truth", "prediction", "count"]].to_dataframe().groupby("truth")["count"].sum()
    )
    assert by_class.tolist() == np.bincount(np.ravel(list(truths.values()))).tolist()
    for side, store in [("truth", "truth"), ("net", "models/net")]:
        masks, lazy = masks_in(project / side), ioulab.open_masks(out / store / "masks.zarr")
        assert np.array_equal(lazy.sel(sample=list(masks)), list(masks.values()))
        for sample_id in list(masks)[::7]:
            stored = ioulab.read_mask(out / store / "masks.zarr", sample_id)
            assert np.array_equal(stored, masks[sample_id])


def test_it_is_read_as_it_is_without_a_write(project):
    before = contents(project)
    assert_opens_whole(project)
    assert len(ioulab.split(project / "results/maps", 3, classes=3, method="random")) == 24
    assert contents(project) == before


@pytest.mark.parametrize("dataset", DATASETS)
def test_explain_migrates_it_without_the_input_files(project, dataset):
    """The files are no longer where these results name them. `explain` checks every score."""
    assert not Path(results_of(project, dataset)["provenance"]["config"]["truth"]["path"]).exists()
    assert open_results(project / "results" / dataset).caveat is None
    assert_opens_whole(project)


def test_a_kill_at_any_write_of_the_migration_loses_nothing(project, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def replace_until_killed(source, target):
        if not allowed:
            raise Killed
        allowed.pop()
        return replace(source, target)

    replace, out = Path.replace, project / "results/maps"
    pristine = shutil.copytree(out, tmp_path / "pristine")
    allowed = list(range(10_000))
    with monkeypatch.context() as patch:
        patch.setattr(folder.Path, "replace", replace_until_killed)
        open_results(out)
    writes = 10_000 - len(allowed)
    assert writes > 100
    for moment in range(1, writes, 17):
        shutil.rmtree(out)
        shutil.copytree(pristine, out)
        allowed = list(range(moment))
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(folder.Path, "replace", replace_until_killed)
            open_results(out)
        assert_opens_whole(project)
        assert open_results(out).caveat is None


def test_a_refresh_gives_the_same_results_and_finds_nothing_changed(project):
    before = {dataset: results_of(project, dataset) for dataset in DATASETS}
    history = contents(project / "results/maps/history")
    folds = (project / "results/maps/splits/cv/folds.csv").read_bytes()
    for outcome in refresh_project(project / "config.yaml"):
        assert not (outcome.problems or outcome.data_changed or any(outcome.models.values()))
        assert [verdict.note for verdict in outcome.verdicts] == ["its predictions are unchanged"]
        old, new = before[outcome.name], results_of(project, outcome.name)
        assert new["provenance"]["inputs"] == old["provenance"]["inputs"]
        expected, found = flattened(old["models"]), flattened(new["models"])
        assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-12)
        assert len(read_history(project / "results" / outcome.name).runs) == 3
    assert history.items() < contents(project / "results/maps/history").items()
    assert (project / "results/maps/splits/cv/folds.csv").read_bytes() == folds
    prune_project(project / "config.yaml", dry_run=False)
    assert_opens_whole(project)


def test_its_baselines_still_catch_a_regression(project):
    write_masks(project / "net", spoil(masks_in(project / "net"), 0.5))
    found = json.loads((project / "found.json").read_text())
    (project / "found.json").write_text(
        json.dumps([own | {"score": -own["score"]} for own in found[::9]])
    )
    for outcome, samples in zip(refresh_project(project / "config.yaml"), (24, 12), strict=True):
        (verdict,) = outcome.verdicts
        assert (verdict.outcome, verdict.samples) == ("regressed", samples)


def test_its_split_is_extended_and_not_made_anew(project):
    file = project / "results/maps/splits/cv/folds.csv"
    before = set(file.read_text().splitlines())
    for side, name in [("truth", "v0/new"), ("net", "v0/new_pred")]:
        write_masks(project / side, {name: np.eye(12, dtype=int)})
    refresh_project(project / "config.yaml")
    assert before < set(file.read_text().splitlines())


def test_its_pickled_accumulator_scores_and_adds(project):
    accumulator = pickle.loads((project / "accumulator.pickle").read_bytes())
    expected = json.loads((project / "accumulator.json").read_text())
    scores = accumulator.scores()
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    more = ioulab.Accumulator(classes=3, ignore=255)
    more.update(np.eye(3, dtype=int), np.eye(3, dtype=int))
    assert len(accumulator + more) == len(more + accumulator) == 26
