"""Every shipped claim on its real data. Each runs once, and further checks read what it kept."""

import csv
import json
import sys
from collections import Counter

import numpy as np
import pytest

from ioulab import Results, evaluate
from ioulab.api.explain import open_results
from ioulab.reproduce import claims
from tests.detection import naive
from tests.detection.scenes import TWELVE
from tests.maps.scenes import confusion
from tests.polygons.scenes import object_rows
from tests.support import ROOT

SHIPPED = {file.name: file.claim() for file in claims.load_claims([])}
# We have no copy of their data.
UNPINNED = {f"stratify-{name}" for name in ("camvid-32", "cityscapes", "endovis", "loveda")}
SCENE_TEXT = [name for name in SHIPPED if name.startswith("scene-text")]
WITH_A_TEST_OF_THEIR_OWN = {
    *SCENE_TEXT,
    *("chaos", "coco-boxes", "coco-masks", "davis-2016", "kitti", "padilla-people", "spacenet"),
    *("loss-odyssey-liver-tumour", "loss-odyssey-multiorgan", "spine-panoptic", "voc-matrices"),
    "gval-flood",
    "diou-simulation",  # test_simulation.py runs a fiftieth of it
}


@pytest.fixture
def passed(reproduce, data, tmp_path):
    """Asserts that a claim passes, and returns the folder of its results.

    `additions` has, for some of the claim's text, the text to put after it.
    """

    def run(name, additions=None):
        text = (claims.SHIPPED / f"{name}.yaml").read_text()
        for anchor, addition in (additions or {}).items():
            assert text.count(anchor) == 1
            text = text.replace(anchor, anchor + addition)
        (tmp_path / f"{name}.yaml").write_text(text)
        finished = reproduce(tmp_path / f"{name}.yaml", "--data", data, "--out", tmp_path)
        assert f"{name}: passed\n" in finished.output, finished.output
        return tmp_path / name

    return run


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - UNPINNED - WITH_A_TEST_OF_THEIR_OWN))
def test_the_claim_passes(reproduce, data, name):
    finished = reproduce(name, "--data", data, "--json")
    outcome = finished.claims[name]
    assert (finished.status, outcome["verdict"]) == (0, "passed")
    assert outcome["counted"] == (0 if name.startswith("stratify") else len(outcome["figures"]))


def test_davis_agrees_in_every_frame_and_is_explained(passed, data):
    folder = passed("davis-2016")
    compared = 0
    for method, figures in Results.load(folder).per_sample.items():
        published = json.loads((data / f"davis2016/published/{method}_davis.json").read_text())
        position = {sample: at for at, sample in enumerate(figures["id"])}
        for sequence in (path.name for path in (data / "davis2016/gt").iterdir()):
            for letter, name in (("J", "davis"), ("F", "davis-f")):
                theirs = np.array(published[sequence][letter], float)
                frames = [position[f"{sequence}/{at + 1:05}"] for at in range(len(theirs))]
                assert figures[name][frames] == pytest.approx(theirs, abs=0.0005 + 1e-9)
                compared += len(theirs)
    assert compared == 2 * 5 * 1336

    explainer = open_results(folder, ["stm"])
    leaderboard, pooled = (explainer.search(number)["stm"].named for number in ("0.887", "91.2"))
    assert leaderboard["davis"] == pytest.approx(0.886822, abs=5e-7)
    assert pooled["foreground-dataset"] == pytest.approx(0.911589, abs=5e-7)
    assert "foreground-dataset" not in leaderboard and "davis" not in pooled


def test_loss_odyssey_follows_two_rules_in_one_table(passed):
    fitting = []
    for name in ("loss-odyssey-liver-tumour", "loss-odyssey-multiorgan"):
        [(score, published)] = SHIPPED[name].figures["CE"].items()
        fitting.append(set(open_results(passed(name), ["CE"]).search(published.text)["CE"].named))
        assert score in fitting[-1]
    assert not fitting[0] & fitting[1]


def test_chaos_and_two_definitions_of_its_hd95(passed):
    conventions = """
    conventions:
      pooled: {base: chaos-mssd, percentile: 95, directions: pooled, surface: corners}
      worse: {base: chaos-mssd, percentile: 95}
    # """
    figures = ".000, pooled: 2.1, worse: 3.7"
    passed("chaos", {"  surface:": conventions, "chaos-mssd: 14": figures})


@pytest.mark.parametrize(("name", "kind"), [("coco-boxes", "bbox"), ("coco-masks", "segm")])
def test_coco_equals_pycocotools_beyond_the_printed_digits(passed, data, name, kind):
    ours = Results.load(passed(name)).scores["demo"]
    truth, results = (json.loads((data / path).read_text()) for path in SHIPPED[name].data)
    expected = naive.pycocotools(truth, results, kind)
    assert [ours[score] for score in TWELVE] == pytest.approx(expected, abs=1e-12)


def test_kitti_warns_of_a_file_that_belongs_to_no_image(passed):
    warnings = Results.load(passed("kitti")).document["warnings"]
    assert any("no truth and are left out: .txt" in warning for warning in warnings)


def test_padilla_people_and_their_ap_without_the_extra_pixel(passed):
    flat = ", conventions: {flat: {base: voc2012-ap30, extra_pixel: false}}"
    passed("padilla-people", {"iou_thresholds: 0.3": flat, "26.84%": ", flat: 22.54%"})


def test_the_spines_standard_pq(passed):
    results = Results.load(passed("spine-panoptic"))
    scores = results.scores["example"]
    assert results.document["headline"] == "pq"
    assert (round(scores["pq"], 4), round(scores["object-iou"], 6)) == (0.7193, 0.783143)
    assert scores["rq"] == pytest.approx(19 / 22, abs=1e-12)


@pytest.mark.parametrize("name", SCENE_TEXT)
def test_scene_text_is_ranked_by_icdars_f1(passed, name):
    assert Results.load(passed(name)).document["headline"] == "icdar-f1"


def test_spacenet_counts_and_ious(passed, data, tmp_path):
    def rows(name):
        with (data / "spacenet2_sample" / f"SN2_{name}.csv").open() as file:
            return list(csv.DictReader(file))

    chips = rows("test_results_full")
    cities = "id,city\n" + "".join(f"{chip['imageID']},{chip['AOI']}\n" for chip in chips)
    (tmp_path / "cities.csv").write_text(cities)
    out = passed("spacenet", {"task: polygons": "\n  errors: true\n  manifest: cities.csv"})

    truths, detections = object_rows(out, "truth"), object_rows(out, "prediction")
    counts = Counter((row["id"], row["side"], row["outcome"]) for row in truths + detections)
    for chip in chips:
        kinds = [("truth", "matched"), ("prediction", "false"), ("truth", "missed")]
        expected = [int(chip[name]) for name in ("TruePos", "FalsePos", "FalseNeg")]
        assert [counts[chip["imageID"], *kind] for kind in kinds] == expected
    by_city = Results.load(out).document["models"]["sample"]["slices"]["city"]["values"]
    expected = [float(city["F1Score"]) for city in rows("test_results")]
    assert by_city["spacenet-f1"] == pytest.approx(expected)

    # The last of the 172 rows stands for a chip without buildings.
    *buildings, empty = rows("sample_iou_by_building")
    assert (len(buildings), empty["geometry"], empty["iou_score"]) == (171, "POLYGON EMPTY", "0.0")
    buildings.sort(key=lambda building: building["ImageId"])
    expected = [float(building["iou_score"]) for building in buildings]
    assert [float(row["best_overlap"]) for row in truths] == pytest.approx(expected, abs=1e-12)


def test_gvals_counts_and_an_interval_from_the_kept_stores(passed, data):
    truth, candidate = (data / path for path in SHIPPED["gval-flood"].data)
    settings = {"align": "truth", "binary": True, "prediction_map": {1: 0}}
    results = evaluate(truth, {"candidate": candidate}, out=passed("gval-flood"), **settings)
    results = results.document["models"]["candidate"]
    published = {(1, 1): 2473405, (0, 1): 512277, (1, 0): 639227, (0, 0): 10345720}
    assert confusion(results) == pytest.approx(published, abs=3)
    low, high = results["intervals"]["foreground-dataset"]
    assert 0.55 < low < 0.6823 < high < 0.8


def test_a_claim_that_needs_an_absent_extra_is_not_run(reproduce, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    finished = reproduce("gval-flood", "--data", data)
    assert finished.status == 0
    assert "gval-flood: not run" in finished.output and "the 'geo' extra" in finished.output


def test_kept_matrices_are_explained(passed):
    explainer = open_results(passed("voc-matrices"))
    found = explainer.search_together({"deeplabv3plus": "76.98", "pspnet": "81.41"})
    assert explainer.caveat is None and "dataset" in found["pspnet"].named


def test_altering_one_models_predictions_fails(reproduce, data, tmp_path):
    name = "voc2012_confusion/pspnet_confusion_matrix.csv"
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text((data / name).read_text().replace(",0,", ",900000,", 9))
    finished = reproduce("voc-matrices", "--data", tmp_path, "--json")
    verdicts = {row["model"]: row["verdict"] for row in finished.claims["voc-matrices"]["figures"]}
    assert (finished.status, verdicts) == (1, {"pspnet": "mismatch", "deeplabv3plus": "not run"})


@pytest.mark.parametrize("name", SHIPPED)
def test_a_claim_says_what_it_is_and_pins_its_data(name):
    claim = SHIPPED[name]
    assert claim.kind
    for declared in claim.data.values():
        assert declared.url or claim.obtain
        assert claim.weak if name in UNPINNED else declared.digest and claim.terms


def test_the_docs_list_every_claim_with_its_kind_and_size():
    page = (ROOT / "docs/claims.md").read_text()
    for name, claim in SHIPPED.items():
        count = sum(map(len, claim.figures.values()))
        assert f"| `{name}` | {claim.kind} | {count} |" in page


def test_the_docs_give_the_number_of_figures_that_count():
    by_kind = Counter()
    for claim in SHIPPED.values():
        by_kind[claim.kind] += 0 if claim.weak else sum(map(len, claim.figures.values()))
    page = (ROOT / "docs/reproducing.md").read_text()
    assert f"reproduces {by_kind.total()} figures" in page
    assert all(f"| {count} |" in page for count in by_kind.values())
