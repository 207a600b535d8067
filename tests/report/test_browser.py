"""The report in headless Chromium, opened from a file as a user would open it."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import ioulab
from ioulab.report.files import render_files
from ioulab.report.findings import Findings
from ioulab.report.page import render_page
from ioulab.results import Results
from tests.report.degraded import CAMVID_CLASSES, camvid_truths, degraded_models
from tests.report.scenes import AWKWARD_NAMES, mosaic
from tests.support import require, write_masks

LAPTOP, PHONE = 1280, 360
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
# Text that is tiny, sticks out of the page, or spills from its cell into the next.
ILLEGIBLE = """() => {
  const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange(), width = document.documentElement.clientWidth;
  while (walker.nextNode()) {
    const parent = walker.currentNode.parentElement, text = walker.currentNode.data.trim();
    if (!text || !parent.checkVisibility() || parent.tagName == "title") continue;
    range.selectNode(walker.currentNode);
    const box = range.getBoundingClientRect(), scale = parent.getScreenCTM?.().a ?? 1;
    const frame = parent.closest("td, th, .lines")?.getBoundingClientRect() ?? box;
    if (parseFloat(getComputedStyle(parent).fontSize) * Math.abs(scale || 1) < 10)
      faults.push("tiny: " + text);
    if (!parent.closest(".scroll, pre") && (box.left < 0 || box.right > width))
      faults.push("outside: " + text);
    if (box.left < frame.left - 2 || box.right > frame.right + 2) faults.push("spills: " + text);
  }
  return faults.slice(0, 10);
}"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium")
    require(executable, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Open HTML at a width; afterwards, check that it logged and fetched nothing."""
    events, page, file = [], browser.new_page(), tmp_path / "shown.html"
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == file.as_uri() or events.append(request.url))

    def show(html, width=LAPTOP):
        file.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert events == []


def history_of(document, runs=9):
    return [
        {
            "time": f"2026-03-{run + 1:02}T02:00:00+00:00",
            "data_digest": str(run // 5),
            "models": {
                model: {"digest": str(run // 2), "scores": {"dataset": run // 2 / 10}}
                for model in document["models"]
            },
        }
        for run in range(runs)
    ]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A whole evaluation, with every section, in which the user's names look like markup."""
    folder = tmp_path_factory.mktemp("awkward")
    generator = np.random.default_rng(0)

    def masks(name):
        tiles = generator.integers(len(AWKWARD_NAMES), size=(20, 4, 6)).repeat(8, 1).repeat(8, 2)
        return write_masks(folder / name, {f"<i>{i % 10}/={i}": t for i, t in enumerate(tiles)})

    results = ioulab.evaluate(
        masks("<script>"),
        {name: masks(str(index)) for index, name in enumerate(AWKWARD_NAMES)},
        classes=AWKWARD_NAMES,
        objects=True,
        errors=True,
        splits={"split": {"method": "random", "folds": 4}},
        uncertainty={"resamples": 50},
        out=folder / "out",
    )
    return results.document, (folder / "out/report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def awkward_report(awkward):
    return awkward[1]


@pytest.fixture(scope="module")
def nightly_report(awkward):
    document = awkward[0] | {"failed_models": {AWKWARD_NAMES[0] * 5: AWKWARD_NAMES[2]}}
    return render_files(document, history=history_of(document))["report.html"]


@pytest.fixture(scope="module")
def boxes_report(tmp_path_factory):
    """Two images with a box of each class. A miss ties with every hit."""
    folder = tmp_path_factory.mktemp("boxes")
    places = [(image, index) for image in (1, 2) for index in range(len(AWKWARD_NAMES))]
    boxes = [{"image_id": i, "category_id": c + 1, "bbox": [20 * c, 0, 10, 10]} for i, c in places]
    truth = {
        "images": [{"id": image, "width": 200, "height": 200} for image in (1, 2)],
        "categories": [{"id": c + 1, "name": name} for c, name in enumerate(AWKWARD_NAMES)],
        "annotations": [box | {"id": n + 1, "area": 100} for n, box in enumerate(boxes)],
    }
    misses = [box | {"bbox": [0, 100, 10, 10]} for box in boxes]
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "found.json").write_text(json.dumps([box | {"score": 1} for box in boxes + misses]))
    files = folder / "truth.json", folder / "found.json"
    ioulab.evaluate(*files, task="boxes", errors=True, out=folder / "out")
    return (folder / "out/report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def comparison_page(awkward):
    folder = Path(awkward[0]["provenance"]["config"]["truth"]["path"]).with_name("out")
    return ioulab.compare(folder, folder, models=AWKWARD_NAMES[:2]).to_html()


def assert_legible(page):
    for width in (LAPTOP, 980, PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(ILLEGIBLE) == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def assert_names_are_text(page):
    assert page.locator("script, [onerror], img[src=x], i:not(:empty)").count() == 0
    text = page.text_content("body")
    assert all(name in text for name in AWKWARD_NAMES)


def titles(page):
    return set(page.locator("h3").all_text_contents())


@pytest.mark.parametrize(
    ("report", "figures"),
    [
        ("awkward_report", {"By class", "By object size", "Confusion matrix", "Classes in folds"}),
        ("comparison_page", {"The samples that lost most", "The samples that gained most"}),
        ("nightly_report", {"Trends", "Latest changes"}),
        (
            "boxes_report",
            {"Precision against recall", "Ties and limits", "Worst samples", "Calibration"},
        ),
    ],
)
def test_the_unfolded_report_is_legible_and_names_stay_text(show, request, report, figures):
    page = show(request.getfixturevalue(report))
    page.evaluate(UNFOLD)
    assert figures <= titles(page)
    assert_names_are_text(page)
    assert_legible(page)


def test_the_check_of_legibility_can_fail(show):
    page = show("<p style='font-size:8px'>a</p><p style='margin-left:400px'>b</p>", PHONE)
    assert page.evaluate(ILLEGIBLE) == ["tiny: a", "outside: b"]


def test_the_questions_come_in_order_and_the_score_is_on_the_first_screen(
    show, awkward, nightly_report
):
    page = show(nightly_report, PHONE)
    anchors = ["score", "causes", "classes", "conventions", "comparison", "ranks", "pictures"]
    anchors += ["failures", "folds", "history", "paper"]
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)")[:-1] == anchors
    best = awkward[0]["models"][awkward[0]["rankings"]["order"][0]]
    score = page.locator("#score .answer b")
    assert score.inner_text() == f"{best['scores']['dataset']:.4f}"
    assert score.bounding_box()["y"] < 500


def test_the_first_screen_names_the_cause_of_each_degraded_model(show, data):
    truths = {path.stem: np.array(Image.open(path)) for path in camvid_truths(data)[::20]}
    causes = {
        "shifted": "boundary errors",
        "drops": "missed small objects",
        "confuses": "class confusion",
    }
    models = {name: masks for name, masks in degraded_models(truths).items() if name in causes}
    settings = {"classes": CAMVID_CLASSES, "ignore": 11, "uncertainty": {"resamples": 20}}
    page = show(ioulab.evaluate(truths, models, errors=True, **settings).to_html())
    for (model, cause), width in product(causes.items(), (LAPTOP, PHONE)):
        page.set_viewport_size({"width": width, "height": 800})
        note = page.locator("#score tbody th", has_text=model).locator("small")
        assert note.inner_text() == f"main cause: {cause}"
        assert note.bounding_box()["y"] < 750
    assert page.locator("#conventions > figure tbody tr").count() == 6


def test_marks_lie_where_the_axis_says(show, awkward):
    document, html = awkward
    chart = show(html).locator("#conventions .rows").first
    centres = "all => all.map(e => (b => (b.left + b.right) / 2)(e.getBoundingClientRect()))"
    ticks = chart.locator("thead text")
    values = [float(text) for text in ticks.all_text_contents()]
    marks = chart.locator("tbody tr").first.locator(".plot path").evaluate_all(centres)
    expected = [document["models"][m]["scores"]["dataset"] for m in document["rankings"]["order"]]
    assert marks == pytest.approx(np.interp(expected, values, ticks.evaluate_all(centres)), abs=1)


def test_the_conventions_that_reorder_the_models_are_marked(show, awkward):
    document, html = awkward
    labels = show(html).locator("#conventions .rows tbody .label > span:first-child")
    marked = labels.evaluate_all("all => all.map(e => [e.textContent, !!e.closest('.flagged')])")
    assert {is_marked for _, is_marked in marked} == {True, False}
    marked = [(text.split("(")[-1].rstrip(")"), is_marked) for text, is_marked in marked]
    assert all((name in document["rankings"]["flipped"]) == is_marked for name, is_marked in marked)


def test_names_stay_text_in_a_notebook(show, awkward):
    assert_names_are_text(show(Results(awkward[0], {})._repr_html_()))


def test_30_models_of_150_classes_stay_legible_short_and_under_10_mb(show):
    document, gallery = mosaic(
        [f"experiment-{index}/checkpoint-{index}000" for index in range(30)],
        [f"class number {index}" for index in range(150)],
        samples=12,
        side=32,
        tile=1,
        resamples=10,
    )
    html = render_page(Findings(document), gallery, history_of(document))
    assert len(html.encode()) < 10e6
    page = show(html)
    assert page.evaluate("document.documentElement.scrollHeight") < 16 * 800
    assert {"By class", "By x", "By group", "Confusion matrix", "Trends"} <= titles(page)
    assert page.locator(".sample").count() == 30 * 8
    assert_legible(page)
