import shutil

import pytest

from ioulab import read_mask
from ioulab.nightly.prune import prune_project
from ioulab.store.manifests import Manifest
from ioulab.store.masks import read_all
from tests.nightly.projects import GATE, Project, spoil
from tests.support import contents, run_ioulab


@pytest.fixture
def project(tmp_path):
    """Two nights old: all of a's files were replaced, and b was dropped."""
    project = Project(tmp_path, ("a", "b"), gates=[GATE | {"models": "a"}])
    project.refresh()
    project.write("a", spoil(project.truths, 0.05))
    del project.dataset["models"]["b"]
    project.refresh()
    return project


def test_a_dry_run_lists_what_a_real_one_removes(project):
    before = contents(project.out)
    *listed, total = run_ioulab("prune", project.config, "--dry-run").stdout.splitlines()
    assert contents(project.out) == before
    assert run_ioulab("prune", project.config).stdout.strip() == total.replace(
        "Would remove", "Removed"
    )
    gone = before.keys() - contents(project.out).keys()
    assert gone == {name for name in before if f"{project.out}/{name}".startswith(tuple(listed))}
    assert prune_project(project.config, dry_run=False) == []


def test_all_that_is_left_is_in_use_and_nothing_in_use_is_lost(project):
    history = project.history
    prune_project(project.config, dry_run=False)
    assert project.history == history
    assert not (project.out / "models/b").exists()
    assert len(list(project.out.glob("baselines/*"))) == 1
    store = project.out / "models/a/masks.zarr"
    parts = {path.name for path in (store / "parts").iterdir() if path.is_dir()}
    published = Manifest.read(str(store))
    assert parts == {tile.part for mask in read_all(published).values() for tile in mask.tiles}
    assert {path.name for path in (store / "shards").iterdir()} == {
        s.name for s in published.shards
    }
    for sample_id, mask in project.read("a").items():
        assert (read_mask(store, sample_id).values == mask).all()
    project.write("a", spoil(project.truths, 0.4))
    project.refresh(status=1)


def test_what_ioulab_did_not_write_stays(project):
    old_part = next(g for g in prune_project(project.config, dry_run=True) if g.kind == "part")
    own = [
        project.out / "models/b/notes.txt",
        project.out / "models/b/masks.zarr/notes.txt",
        project.out / "models/mine/masks.zarr/zarr.json",
        project.out / "download.partial",
        project.out / old_part.location / "notes.txt",
    ]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"zarr_format": 3, "attributes": {}}')
    elsewhere = shutil.copytree(project.out / "models/b", project.folder / "elsewhere")
    (project.out / "models/linked").symlink_to(elsewhere)
    linked = contents(elsewhere)
    (left_over := project.out / f".{'0' * 32}.partial").touch()
    prune_project(project.config, dry_run=False)
    assert all(path.exists() for path in own) and contents(elsewhere) == linked
    assert not left_over.exists()


def test_a_model_stays_while_the_results_show_it(project):
    project.dataset["models"] = {"b": "b"}
    project.save()
    prune_project(project.config, dry_run=False)
    assert (project.out / "models/a/counts.zarr/zarr.json").exists()


def test_damage_makes_it_keep_more(project):
    (project.out / "models/a/masks.zarr/zarr.json").write_text("")
    (project.out / "history/000002.json").write_text("")
    garbage = prune_project(project.config, dry_run=True)
    assert {item.kind for item in garbage} == {"store", "shard"}
    assert not [item for item in garbage if "models/a/masks.zarr" in item.location]
