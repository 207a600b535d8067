"""The per-class table, and scores in other units, wherever they are shown."""

import csv
import io
import re

import numpy as np
import pytest
from rich.console import Console
from sklearn.metrics import jaccard_score, precision_recall_fscore_support

import ioulab
from ioulab.report.files import render_files
from ioulab.report.findings import Findings
from ioulab.report.terminal import print_results
from tests.report.degraded import blobs

NAMES = ["sky", "road", "car", "sign"]
TRUTHS, GUESSES = np.array([blobs(seed, (30, 40), 0.02) for seed in range(8)]).swapaxes(0, 1)


def shown(models=None, **settings):
    """The results, and each form of them with its runs of spaces made single."""
    options = {"classes": NAMES, "uncertainty": {"resamples": 50}, **settings}
    results = ioulab.evaluate(TRUTHS, models or {"net": GUESSES}, **options)
    print_results(results.document, Console(file=(file := io.StringIO()), width=80))
    forms = render_files(results.document) | {"terminal": file.getvalue()}
    return results, {name: re.sub(" +", " ", text) for name, text in forms.items()}


def test_every_form_has_iou_precision_recall_and_f1_with_intervals():
    _, forms = shown()
    truth, guess = TRUTHS.ravel(), GUESSES.ravel()
    expected = [
        jaccard_score(truth, guess, average=None),
        *precision_recall_fscore_support(truth, guess)[:3],
    ]
    rows = list(csv.DictReader(io.StringIO(forms["class_table.csv"])))
    for row, name, values in zip(rows, NAMES, np.transpose(expected), strict=True):
        cells = [
            [float(row[key + end]) for end in ("", "_low", "_high")]
            for key in ("iou", "precision", "recall", "f1")
        ]
        assert [value for value, _, _ in cells] == pytest.approx(values)
        assert all(low < value < high for value, low, high in cells)
        in_percent = [
            f"{100 * v:.2f} [{100 * low:.2f}, {100 * high:.2f}]" for v, low, high in cells
        ]
        assert " & ".join([name, *in_percent]) in re.sub("[{}]", "", forms["tables.tex"])
        assert re.search(
            name + "".join(rf" {v:.4f} \.\d\d–\.\d\d" for v in values), forms["terminal"]
        )
        assert all(f"{v:.4f} <small>{a:.3f}–{b:.3f}" in forms["report.html"] for v, a, b in cells)
    assert all(
        "mIoU (dataset)" in forms[form] for form in ("terminal", "report.html", "tables.tex")
    )


def test_the_columns_can_be_chosen():
    results, forms = shown(columns="F1, per-class, iuo")
    assert forms["class_table.csv"].startswith(
        "model,class,f1,f1_low,f1_high,per-class,per-class_low"
    )
    assert "Class & F1 & mIoU (per-class) \\\\" in forms["tables.tex"]
    assert "class F1 mIoU (per-class)\n" in forms["terminal"]
    assert "<th>F1</th><th>mIoU (per-class)</th></tr>" in forms["report.html"]
    assert "has no column iuo. Choose from iou, precision, recall, f1" in results.warnings[-1]


def test_regions_follow_the_classes():
    results, forms = shown(regions={"things": ["car", "sign"]})
    iou = results.document["models"]["net"]["details"]["regions"]["things"]
    assert f"things (region) {iou:.4f}" in forms["terminal"]


def test_a_distance_as_the_headline_is_best_when_low_and_keeps_its_unit():
    models = {"far": np.roll(GUESSES, 5, 2), "near": GUESSES}
    results, forms = shown(models, surface=True, spacing=20, headline="hd95")
    findings, near = Findings(results.document), results.document["models"]["near"]
    distance = near["metrics"]["hd95"]
    assert [findings.rank(model, "hd95") for model in models] == [2, 1]
    assert findings.lead_sentence().startswith("near leads far")
    assert findings.score_sentence().endswith("Lower is better.")
    assert all(findings.unit(name) == "mm" for name in findings.conventions)
    assert "| Model | hd95 (mm) |" in forms["tables.md"]
    assert f"| near | **{distance:.2f}** |" in forms["tables.md"]
    weakest = NAMES[int(np.nanargmax(np.array(near["per_class"]["hd95"], float)))]
    assert f"near is weakest on {weakest} " in forms["report.html"]


def test_columns_that_do_not_fit_the_terminal_follow_in_another_table():
    columns = ["iou", "precision", "recall", "f1", "per-class", "frequency-weighted"]
    results, forms = shown(columns=columns)
    assert forms["terminal"].count("\nclass ") == 2
    by_class = results.document["models"]["net"]["per_class"]
    assert all(f"{value:.4f}" in forms["terminal"] for value in by_class[columns[-1]])
