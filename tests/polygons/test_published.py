"""Published figures, from the files that their authors released."""

import csv
from collections import Counter

import pytest

from tests.detection.scenes import Outcome, write
from tests.polygons.scenes import object_rows

# Recall, precision and F, from the TIoU paper's table and from its authors' repository.
SCENE_TEXT = {
    "icdar2015/gt.zip pixellinkch4.zip": {
        "icdar": ".817 .829 .823",
        "siou": ".616 .626 .621",
        "tiou": ".552 .618 .583",
    },
    "ctw1500/ctw1500-gt.zip det_ctw1500.zip": {
        "icdar": ".8162 .7497 .7815",
        "tiou": ".520 .572 .545",
    },
    "totaltext/total-text-gt.zip total-text_baseline.zip": {
        "icdar": ".7014 .8038 .7492",
        "tiou": ".479 .619 .540",
    },
}


@pytest.mark.parametrize("files", SCENE_TEXT)
def test_scene_text_from_its_archives(data, files):
    truth, prediction = files.split()
    truth = data / "scene_text" / truth
    ours = Outcome(truth, truth.with_name(prediction), "polygons")
    assert ours.document["headline"] == "icdar-f1"
    for family, figures in SCENE_TEXT[files].items():
        for name, figure in zip(("recall", "precision", "f1"), figures.split(), strict=True):
            assert round(ours[f"{family}-{name}"], len(figure) - 1) == float(figure)


def test_spacenet_counts_and_ious(data, tmp_path):
    def rows(name):
        with (data / "spacenet2_sample" / f"SN2_{name}.csv").open() as file:
            return list(csv.DictReader(file))

    chips, out = rows("test_results_full"), tmp_path / "out"
    cities = "id,city\n" + "".join(f"{chip['imageID']},{chip['AOI']}\n" for chip in chips)
    sides = (data / "spacenet2_sample" / f"SN2_sample_{side}.csv" for side in ("truth", "preds"))
    manifest = write(tmp_path / "cities.csv", cities)
    ours = Outcome(*sides, "polygons", errors=True, manifest=manifest, out=out)

    truths, detections = object_rows(out, "truth"), object_rows(out, "prediction")
    counts = Counter((row["id"], row["side"], row["outcome"]) for row in truths + detections)
    for chip in chips:
        kinds = [("truth", "matched"), ("prediction", "false"), ("truth", "missed")]
        expected = [int(chip[name]) for name in ("TruePos", "FalsePos", "FalseNeg")]
        assert [counts[chip["imageID"], *kind] for kind in kinds] == expected
    by_city = ours.model["slices"]["city"]["values"]["spacenet-f1"]
    assert by_city == pytest.approx([float(city["F1Score"]) for city in rows("test_results")])

    # The last of the 172 rows stands for a chip without buildings.
    *buildings, empty = rows("sample_iou_by_building")
    assert (len(buildings), empty["geometry"], empty["iou_score"]) == (171, "POLYGON EMPTY", "0.0")
    buildings.sort(key=lambda building: building["ImageId"])
    expected = [float(building["iou_score"]) for building in buildings]
    assert [float(row["best_overlap"]) for row in truths] == pytest.approx(expected, abs=1e-12)
