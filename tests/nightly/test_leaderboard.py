"""index.html and the files beside it, and what `public` keeps out of them."""

import csv
import json
import re

import numpy as np
import pytest
from scipy.stats import rankdata

from ioulab.nightly.refresh import refresh_project
from ioulab.pipeline.checkpoints import training_step
from ioulab.pipeline.report import OPTIONAL_FILES, REPORT_FILES
from ioulab.report.leaderboard.files import BOARD_FILES
from tests.nightly.projects import GATE, Project, make_truths, mean_iou, spoil
from tests.report.test_browser import ILLEGIBLE, LAPTOP, PHONE, UNFOLD, browser, show  # noqa: F401

AWKWARD = "=<script>alert(1)</script>"
STEPS = {500: 0.4, 2000: 0.05, 10_000: 0.2}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two nights of three datasets, one of them judged by a distance, and one that is lost."""
    project = Project(tmp_path_factory.mktemp("board"), ("a", "b"), count=6)
    for step, share in STEPS.items():
        project.write(f"runs/iter_{step}", spoil(project.truths, share))
    project.dataset["models"] = {"a": "a", AWKWARD: "b", "net": "runs/iter_*"}
    by_distance = {"surface": True, "spacing": 0.5, "headline": "assd"}
    project.settings["datasets"] |= {
        "scans": project.dataset | by_distance | {"models": {"a": "a", "net": "runs/iter_*"}},
        "solo": project.dataset | {"models": {"a": "b"}},
        "lost": {"truth": "nowhere", "models": {"a": "a"}},
    }
    project.settings["uncertainty"] = {"resamples": 20}
    project.refresh(status=2)
    # JSON that is not ioulab's results counts as none.
    (project.out.with_name("lost") / "results.json").write_text('{"accuracy": 0.9}')
    project.first_score = project.score
    project.write("a", spoil(project.truths, 0.3))
    project.refresh(status=2)
    project.board = json.loads((project.out.parent / "leaderboard.json").read_text())
    return project


def test_the_mean_ranks_follow_each_scores_direction(project):
    ranks = {model: [] for model in project.board["models"]}
    for name, key, sign in (("d", "dataset", -1), ("scans", "assd", 1), ("solo", "dataset", -1)):
        models = json.loads((project.out.with_name(name) / "results.json").read_text())["models"]
        scores = {model: (one["scores"] | one["metrics"])[key] for model, one in models.items()}
        assert {
            m: e["score"] for m, e in project.board["datasets"][name]["models"].items()
        } == scores
        places = dict(
            zip(scores, rankdata(sign * np.array([*scores.values()]), "min"), strict=True)
        )
        for model, taken in ranks.items():
            taken.append(places.get(model, len(places) + 1))
    means = [standing["mean_rank"] for standing in project.board["models"].values()]
    assert means == sorted(means) == pytest.approx([np.mean(taken) for taken in ranks.values()])
    assert project.board["unscored"] == ["lost"]

    with (project.out.parent / "leaderboard.csv").open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [int(row["rank"]) for row in rows] == [
        rank for taken in ranks.values() for rank in taken
    ]
    assert f"'{AWKWARD}" in {row["model"] for row in rows}


def test_checkpoints_and_trends(project):
    dataset = project.board["datasets"]["d"]
    expected = [
        (step, pytest.approx(mean_iou(project.truths, project.read(f"runs/iter_{step}"))))
        for step in STEPS
    ]
    assert [(p["step"], p["score"]) for p in dataset["checkpoints"]["net/*"]] == expected
    assert [run["scores"]["a"] for run in dataset["trend"]] == [project.first_score, project.score]
    before, after = (run["scores"]["a"] for run in project.board["datasets"]["scans"]["trend"])
    assert 0 < before < after
    assert (project.out.parent / "index.html").read_text().count("is best at step 2,000") == 2


def test_a_headline_is_labelled_as_in_its_report(project):
    page = (project.out.parent / "index.html").read_text()
    assert "<small>mIoU (dataset)</small>" in page and "mIoU (dataset) against Run" in page
    assert "assd (mm), lower is better" in page and "assd (mm) against Run" in page


def test_the_summary_has_the_scores(project):
    moved = f"{project.first_score - project.score:.4f}"
    assert re.search(rf"\| a \| {project.score:.4f} \| [^|]+ \| −{moved} \|", project.summary)


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_the_page_is_legible_and_its_links_lead_somewhere(project, show, width):  # noqa: F811
    page = show((project.out.parent / "index.html").read_text(), width)
    page.evaluate(UNFOLD)
    assert page.evaluate(ILLEGIBLE) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    names = page.locator(".standings tbody th span:last-child").all_inner_texts()
    assert names == list(project.board["models"])
    links = {link.get_attribute("href") for link in page.locator("main a").all()}
    assert len(links) == 5 and all((project.out.parent / link).is_file() for link in links)


@pytest.mark.parametrize(
    ("stars", "step", "series"),
    [
        (["0040"], 40, ["*"]),
        (["r50", "160k"], 160_000, ["r50", "*"]),
        (["epoch=3-step=1200-loss=0.21"], 1200, ["*"]),
        (["Epoch_7-miou=0.5", "v2"], 7, ["*", "v2"]),
    ],
)
def test_the_step_in_a_checkpoints_name(stars, step, series):
    assert training_step(stars) == (step, series)
    assert training_step(["best"]) is None


@pytest.mark.parametrize("public", [False, True])
def test_nothing_published_holds_the_truth_an_id_or_a_path(tmp_path, public):
    """The night has all that names files: a failed model, a lost file and a damaged history."""
    (folder := tmp_path / "secret-folder").mkdir()
    project = Project(folder, (), count=0, gates=[GATE], public=public)
    truths = {f"secret{n}/scan{n}": mask for n, mask in enumerate(make_truths(12).values())}
    for side, share in (("truth", 0), ("a", 0.1), ("b", 0.2)):
        project.write(side, spoil(truths, share))
    project.write("b", {"secret-extra": truths["secret0/scan0"]})
    rows = "".join(f"{id_},secret-patient{n // 2},site{n % 2}\n" for n, id_ in enumerate(truths))
    (folder / "manifest.csv").write_text(f"id,group,site\n{rows}")
    project.dataset |= {
        "models": {"a": "a", "b": "b", "broken": "secret-nowhere"},
        "manifest": "manifest.csv",
        "missing": "skip",
        "splits": {"cv": {"folds": 2, "method": "random"}},
    }
    project.refresh(status=2)
    (project.out / "history" / "000000.json").write_text("")
    (folder / "a" / "secret3" / "scan3.png").unlink()
    refresh_project(project.config)

    published = [project.out.parent / name for name in (*BOARD_FILES, "summary.md")]
    published += [project.out / name for name in (*REPORT_FILES, *OPTIONAL_FILES)]
    texts = {file.name: file.read_text() for file in published if file.exists()}
    telling = re.compile(rf"secret|scan\d|{re.escape(tmp_path.name)}|<img")
    leaking = {name for name, text in texts.items() if telling.search(text)}
    assert leaking == set() if public else leaking >= {"report.html", "summary.md"}
    assert "broken" in texts["index.html"] and "lost 1 prediction" in texts["summary.md"]
