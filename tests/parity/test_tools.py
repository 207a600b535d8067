"""Presets against what the real tools printed (see run.sh), and against scikit-learn live."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import f1_score, jaccard_score

from ioulab.conventions.catalogue import described
from ioulab.conventions.presets import PRESETS
from tests.conventions.scoring import scorer_of
from tests.parity.cases import cityscapes_cases, label_map_cases, long_series
from tests.parity.recorded import RECORDS, names_run

CASES = label_map_cases() | long_series()
RECORDED = {
    case: RECORDS["masks"]["scores"].get(case, {}) | RECORDS["source_masks"]["scores"].get(case, {})
    for case in (*CASES, *cityscapes_cases())
}
# detectron2's Boundary IoU needs the masks' shapes, and has a test of its own.
RUN = sorted({name for scores in RECORDED.values() for name in scores} - {"detectron2-boundary"})
# Where these do not notice a stray, they count it in another class's cell.
MISPLACE_STRAYS = ("torchmetrics", "detectron2", "voc")


@cache
def our_scores():
    scores = {}
    for name, case in CASES.items():
        regions = {str(region): region for region in case.regions}
        options = {"regions": regions, "class_weights": case.weights, "ignore": case.ignore}
        scores[name] = scorer_of(
            case.truth, case.prediction, classes=case.classes, objects=True, **options
        ).scores()
    for name, images in cityscapes_cases().items():
        truths, instances, predictions = zip(*images, strict=True)
        scores[name] = scorer_of(
            truths, predictions, instances=instances, classes="cityscapes"
        ).scores()
    return scores


@pytest.mark.parametrize("preset", RUN)
def test_a_preset_gives_its_tools_number_and_refuses_what_the_tool_refuses(preset):
    numbers = 0
    for case, recorded in RECORDED.items():
        if preset not in recorded:
            continue
        ours, theirs = our_scores()[case][preset], recorded[preset]
        if ours.not_applicable:
            is_misplaced = preset.startswith(MISPLACE_STRAYS) and "stray" in case
            has_no_object = preset.startswith("wang-instance") and "stray-truth" in case
            assert theirs == "refused" or is_misplaced or has_no_object, case
        else:
            assert theirs != "refused", case
            assert ours.value == pytest.approx(float(theirs), abs=1e-6, nan_ok=True), case
            numbers += theirs != "nan"
    assert numbers >= (4 if PRESETS[preset].binary_only else 8)


def test_every_preset_that_names_a_tool_was_run_against_that_version():
    run = set(names_run())
    versions = tuple(v for record in RECORDS.values() for v in record["versions"].values())
    # The kinds of error are tested with --errors.
    tools = {n: d.tool for n, d in described("semantic").items() if not n.endswith("-error")}
    for name, tool in tools.items():
        assert not tool or (name in run and tool.split()[-1].startswith(versions)), name


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("seed", range(10))
def test_scikit_learn_live(seed):
    random = np.random.default_rng(seed)
    truths, predictions = (
        random.choice(random.choice([*range(8), 20, 255], 5), (3, 5, 5)) for _ in "tp"
    )
    ours = scorer_of(truths, predictions, classes=8, ignore=255).scores()
    pixels = truths[truths != 255], predictions[truths != 255]
    for average in ("macro", "micro", "weighted"):
        theirs = jaccard_score(*pixels, labels=range(8), average=average)
        assert ours[f"sklearn-{average}"].value == pytest.approx(theirs, abs=1e-12)
    theirs = jaccard_score(*pixels, average="macro")
    assert ours["sklearn-macro-default-labels"].value == pytest.approx(theirs, abs=1e-12)
    theirs = f1_score(*pixels, labels=range(8), average=None, zero_division=np.nan)
    np.testing.assert_allclose(ours["dice"].per_class, theirs, atol=1e-12)
