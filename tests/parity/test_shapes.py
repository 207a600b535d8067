"""Distances, lesions, cells and DAVIS's figures against what the real tools printed.

recorded_shapes.json comes from run.sh. recorded_scripts.json is the output, on the same seeded
shapes, of four challenges' own scripts, which are no packages; it names their commits.
"""

import csv

import pytest

import ioulab
from tests.parity import shapes
from tests.parity.recorded import RECORDS, figures_of

FILES = [RECORDS["shapes"], RECORDS["scripts"]]
RECORDED = {
    case: FILES[0]["scores"].get(case, {}) | FILES[1]["scores"].get(case, {})
    for file in FILES
    for case in file["scores"]
}
QUICK = {"uncertainty": {"resamples": 0}}
CUSTOM = {
    f"medpy-{name}-{surface}": {"base": f"medpy-{name}", "surface": surface}
    for name in ("hausdorff", "hd95", "asd", "assd")
    for surface in ("edges", "corners")
} | {"deepmind-hd62": {"base": "deepmind-hd95", "percentile": 62}}


def evaluate_scans(scans, **settings):
    truths, predictions, spacing = ({n: scan[i] for n, scan in scans.items()} for i in range(3))
    return ioulab.evaluate(truths, predictions, spacing=spacing, **QUICK, **settings)


def case_rows(folder):
    with (folder / "cases.csv").open(newline="") as file:
        return {(row["id"], row["class"]): row for row in csv.DictReader(file)}


def test_every_distance_on_every_scan(tmp_path):
    scans = shapes.binary_scans()
    surface = {"tolerance": shapes.TOLERANCE, "conventions": CUSTOM}
    evaluate_scans(scans, binary=True, surface=surface, out=tmp_path)
    rows, numbers = case_rows(tmp_path), 0
    for case in scans:
        for name, theirs in RECORDED[case].items():
            ours = rows[case, "foreground"][name]
            if case.startswith("empty"):  # MONAI's mean of no cases is 0, tested below
                assert ours == ""
            elif theirs is None:
                assert ours == "inf", (case, name)
            else:
                assert float(ours) == pytest.approx(theirs, rel=1e-6, abs=1e-6), (case, name)
                numbers += 1
    assert numbers > 650


@pytest.mark.parametrize("kind", ["empty", "missed", "false"])
def test_a_dataset_of_one_case_with_an_empty_side(kind):
    case = f"{kind} 14x17x11"
    surface = {"tolerance": shapes.TOLERANCE, "conventions": CUSTOM}
    ours = figures_of(
        evaluate_scans({case: shapes.binary_scans()[case]}, binary=True, surface=surface)
    )
    assert {name: ours[name] for name in RECORDED[case]} == RECORDED[case]


def test_monais_mean_over_classes_and_scans():
    scans = {str(number): scan for number, scan in enumerate(shapes.organ_scans())}
    ours = figures_of(evaluate_scans(scans, classes=4, surface={"tolerance": shapes.TOLERANCE}))
    assert {name: ours[name] for name in RECORDED["organs"]} == pytest.approx(
        RECORDED["organs"], rel=1e-6
    )


@pytest.mark.parametrize("challenge", ["gli", "men", "met"])
def test_brats_lesions(challenge, tmp_path):
    scans = {str(number): scan for number, scan in enumerate(shapes.tumour_scans())}
    regions = {"WT": [1, 2, 3], "TC": [1, 3], "ET": [3]}
    results = evaluate_scans(scans, classes=4, regions=regions, lesions=challenge, out=tmp_path)
    rows, model = case_rows(tmp_path), results.document["models"]["prediction"]
    for at, region in enumerate(regions):
        theirs = [RECORDED[f"tumour {case} {challenge} {region}"] for case in scans]
        total = {name: sum(case[name] for case in theirs) for name in theirs[0]}
        for name in ("lesion-dice", "missed-lesions", "false-lesions"):
            ours = [float(rows[case, region][name]) for case in scans]
            assert ours == pytest.approx([case[name] for case in theirs], abs=1e-8)
        errors = total["missed-lesions"] + total["false-lesions"]
        assert model["details"]["lesions"]["found"][region] == total["found"]
        assert model["per_region"]["lesion-dice"][at] == pytest.approx(total["lesion-dice"] / 10)
        assert model["per_region"]["lesion-f1"][at] == pytest.approx(
            2 * total["found"] / (2 * total["found"] + errors)
        )


def test_davis_with_two_objects_and_void():
    truths, predictions = (
        {
            f"{name}/{at}": m
            for name, sides in shapes.videos().items()
            for at, m in enumerate(sides[i])
        }
        for i in range(2)
    )
    ours = figures_of(
        ioulab.evaluate(truths, predictions, classes=3, ignore=255, surface=True, **QUICK)
    )
    assert {name: ours[name] for name in RECORDED["videos"]} == pytest.approx(
        RECORDED["videos"], abs=1e-8
    )


def test_cells():
    truths, predictions = map(list, zip(*shapes.cell_images(), strict=True))
    ours = figures_of(ioulab.evaluate(truths, predictions, task="instances", **QUICK))
    assert {name: ours[name] for name in RECORDED["cells"]} == pytest.approx(
        RECORDED["cells"], abs=1e-6
    )
