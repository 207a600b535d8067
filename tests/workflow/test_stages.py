"""When a stage is out of date. Snakemake and `refresh` both go by this."""

import json
import shutil

import pytest

from ioulab.config.cluster import Cluster
from ioulab.dag.resources import Demand, number_of_batches
from ioulab.errors import InputError
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.nightly.prune import prune_project
from ioulab.pipeline.project import Project as Expanded
from ioulab.pipeline.stages.batches import JobBatch
from ioulab.pipeline.stages.dataset import CountStage, IngestStage, last_stages
from ioulab.pipeline.stages.leaderboard import LeaderboardStage
from ioulab.pipeline.stages.stage import with_all_needs
from ioulab.readers.config_file import read_config
from ioulab.store.manifests import Manifest
from ioulab.tasks.task import Workload
from tests.nightly.projects import Project, spoil
from tests.support import contents


def stages_of(project):
    """Each has a job of its own, as under Snakemake."""
    project.save()
    expanded = Expanded.of(read_config(project.config))

    def fresh():
        job = Job.in_project(expanded.config, "d", Runner(expanded.config.cluster))
        return list(with_all_needs([*last_stages(job), LeaderboardStage(expanded)]))

    return [fresh()[at] for at in range(len(fresh()))]


def update(project):
    """The names of the stages that were stale."""
    return [stage.name for stage in stages_of(project) if stage.update()]


def write_coco(folder, width, images=1):
    square = [[2, 2, 12, 2, 12, 12, 2, 12]]
    shapes = [{"image_id": i, "category_id": 1, "segmentation": square} for i in range(images)]
    truth = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": width, "height": 20} for i in range(images)
        ],
        "annotations": [
            shape | {"id": i + 1, "area": 100, "iscrowd": 0, "bbox": [2, 2, 10, 10]}
            for i, shape in enumerate(shapes)
        ],
        "categories": [{"id": 1, "name": "car"}],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    if not (folder / "a.json").exists():
        (folder / "a.json").write_text(json.dumps([shape | {"score": 1} for shape in shapes]))
    return {"task": "instances", "truth": "truth.json", "models": {"a": "a.json"}}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, count=4, uncertainty={"resamples": 0})
    project.dataset["splits"] = {"cv": {"folds": 2, "method": "random"}}
    project.refresh()
    return project


def test_a_change_makes_stale_only_what_depends_on_it(project):
    scoring = ["score", "report", "leaderboard"]
    assert update(project) == []
    project.write("a", spoil(project.truths, 0.3))
    assert update(project) == ["ingest/models/a", "count/models/a", *scoring]
    project.settings["uncertainty"] = {"resamples": 5}
    assert update(project) == scoring
    project.dataset["splits"]["cv"]["seed"] = 5
    assert update(project) == ["split/cv", *scoring]
    project.settings["public"] = True
    assert update(project) == ["report"]
    assert prune_project(project.config, dry_run=False)
    assert update(project) == []


@pytest.mark.parametrize("task", ["semantic", "instances"])
def test_every_product_is_restored(project, task):
    patterns = [
        "d/*/*.zarr/shards/*/sample_str/c.*",
        "d/truth/*.zarr/sample/zarr.json",
    ]
    if task == "instances":
        shutil.rmtree(project.out)
        project.settings["datasets"]["d"] = write_coco(project.folder, 20)
        update(project)
    else:
        patterns += [
            *("index.html", "leaderboard.*", "d/results.json", "d/*.csv", "d/report.html"),
            *("d/splits/cv/folds.csv", "d/splits/cv/lists/*/test.txt", "d/receipts/*.json"),
            *(
                "d/truth/masks.zarr/parts/*/run_uint8/c.*",
                "d/models/a/masks.zarr/parts/*/zarr.json",
            ),
            *("d/models/a/counts.zarr/shards/*/*/c.*", "d/models/a/samples.zarr/shards/*/*/c.*"),
            "d/results.zarr/score/zarr.json",
        ]
    output = project.out.parent
    for number, pattern in enumerate(patterns):
        files = [file for file in output.glob(pattern) if "files.zarr" not in file.parts]
        assert files, pattern
        sizes = {file: file.stat().st_size for file in files}
        for file in files:
            file.unlink() if number % 2 else file.write_bytes(file.read_bytes()[:3])
        assert update(project), pattern
        assert {file: file.stat().st_size for file in files} == sizes, pattern
    assert update(project) == []


def test_a_failed_stage_stays_stale_and_loses_nothing(project):
    results = project.results
    (project.folder / "truth" / "s9.png").write_bytes(b"not a picture")
    for _ in range(2):
        with pytest.raises(InputError, match=r"s9\.png"):
            update(project)
    assert project.results == results


def test_asking_writes_nothing(tmp_path):
    project = Project(tmp_path)
    project.dataset["splits"] = {"cv": {"folds": 2}}
    project.dataset["models"]["cv"] = {"path": "cv/{fold}", "split": "cv"}
    stages = stages_of(project)
    assert all(stage.inputs() and stage.why_stale() for stage in stages)
    assert not project.out.parent.exists()


def test_a_corrected_image_size_reaches_the_predictions(tmp_path):
    """Their polygons were drawn at the wrong size."""
    project = Project(tmp_path, count=0)
    project.settings["datasets"]["d"] = write_coco(tmp_path, 16)
    update(project)
    write_coco(tmp_path, 20)
    assert "ingest/models/a" in update(project)
    assert project.results["models"]["a"]["scores"]["coco-ap"] == pytest.approx(1)


@pytest.mark.parametrize("task", ["semantic", "instances"])
def test_batches_do_the_work_and_change_no_result(tmp_path, task, caplog):
    project = Project(tmp_path, cluster={"chunk_size": 4}, uncertainty={"resamples": 0})
    project.dataset["objects"] = True
    if task == "instances":
        project.settings["datasets"]["d"] = write_coco(tmp_path, 20, images=12)
    update(project)
    whole = project.results
    shutil.rmtree(project.out)
    for at, stage in enumerate(stages_of(project)):
        if isinstance(stage, IngestStage | CountStage):
            for batch in (JobBatch(number, 3) for number in (1, 2, 3)):
                batch.record(stage, stages_of(project)[at].prepare(batch.share))
        before = contents(project.out)
        with caplog.at_level("INFO", "ioulab"):
            caplog.clear()
            stage.run()
        if isinstance(stage, CountStage):
            assert caplog.messages and all(line.startswith("a: 0 of") for line in caplog.messages)
        if isinstance(stage, CountStage) or (isinstance(stage, IngestStage) and task == "semantic"):
            assert not [
                name for name in contents(project.out).keys() - before if "/shards/" in name
            ]
    assert project.results == whole
    assert len(Manifest.read(next(map(str, project.out.glob("truth/*.zarr")))).shards) > 3


def test_resources_follow_the_work():
    small, large = Workload(200, 10**6, 2 * 10**5), Workload(10**6, 10**10, 10**9)
    assert (Demand(small).threads, Demand(large).threads) == (1, 64)
    assert Demand(large).megabytes(4) > Demand(small).megabytes(4) + 900
    assert Demand(large).minutes(4) > 10 * Demand(large, 1 / 77).minutes(4)
    chunk_size = Cluster().chunk_size
    assert [number_of_batches(size, chunk_size, 16) for size in (small, large)] == [1, 77]
