"""Real files in each format that their authors released. tests/reproduce has the figures."""

import json
import shutil

import pytest

from tests.detection.scenes import Outcome, write


@pytest.mark.parametrize("truth", ["gts_vocpascal_format", "gts_coco_format"])
@pytest.mark.parametrize(
    ("prediction", "box_format"),
    [("classname_abs_xyx2y2", "xyxy"), ("classid_abs_xywh", "xywh"), ("coco_format", None)],
)
def test_padilla_cats(truth, prediction, box_format, data):
    folder = data / "padilla_toy_cats"
    ours = Outcome(
        folder / truth,
        folder / f"dets_{prediction}",
        classes=folder / "voc.names",
        detection={"box_format": box_format, "iou_thresholds": 0.75},
    )
    names = ("voc2007-ap", "voc2012-ap", "voc2007-ap75", "voc2012-ap75")
    assert [round(100 * ours[name], 2) for name in names] == [88.64, 89.58, 49.24, 50.97]


def test_spine_as_instances(data):
    folder = data / "spine_nifti/matched_instance"
    ours = Outcome(folder / "ref.nii.gz", folder / "pred.nii.gz", "instances")
    assert ours.document["headline"] == "pq"
    assert round(ours["pq"], 4) == 0.7193
    assert (ours["sq"], ours["rq"]) == pytest.approx((0.8328184295330796, 19 / 22), abs=1e-12)
    assert round(ours["object-iou"], 6) == 0.783143


def test_lvis_annotations_match_themselves(data):
    path = data / "formats/lvis/lvis_val_100.json"
    ours = Outcome(path, path, "instances")
    assert (ours["lvis-ap"], ours["lvis-ap-frequent"], ours["pq"]) == (1, 1, 1)


class TestTheSameVocBoxesInEveryFormat:
    @pytest.fixture
    def score(self, data, tmp_path):
        folder = data / "voc_boxes_100"
        images = json.loads((folder / "gts/coco_format_v1/instances_default.json").read_text())
        rows = [f"{i['file_name']},{i['width']},{i['height']}" for i in images["images"]]
        sizes = write(tmp_path / "sizes.csv", "\n".join(["id,width,height", *rows]))

        def score(truth, prediction="abs_xywh", box_format="xywh"):
            return Outcome(
                folder / "gts" / truth,
                folder / "dets" / prediction,
                classes=folder / "voc.names",
                detection={"box_format": box_format, "image_sizes": sizes},
            )

        return score

    @pytest.mark.parametrize(
        ("truth", "prediction", "box_format"),
        [
            ("coco_format_v1", "abs_xyx2y2", "xyxy"),
            ("coco_format_v1", "coco_format", None),
            ("cvat_format", "abs_xywh", "xywh"),
        ],
    )
    def test_pixels_agree_exactly(self, score, truth, prediction, box_format):
        expected = score("coco_format_v1").scores
        assert score(truth, prediction, box_format).scores == pytest.approx(expected, abs=1e-12)

    @pytest.mark.parametrize(
        ("truth", "prediction", "box_format"),
        [
            ("coco_format_v1", "rel_xywh", "yolo"),
            ("yolo_format", "abs_xywh", "xywh"),
            ("yolo_format", "rel_xywh", "yolo"),
            ("openimages_format", "abs_xyx2y2", "xyxy"),
        ],
    )
    def test_fractions_agree_up_to_their_rounding(self, score, truth, prediction, box_format):
        """Rounding moves an IoU that is exactly on one of the ten thresholds to either side."""
        ours, expected = score(truth, prediction, box_format), score("coco_format_v1")
        for name in ("coco-ap50", "voc2012-ap", "object-iou", "pooled-iou"):
            assert ours[name] == pytest.approx(expected[name], abs=1e-5)
        assert ours["coco-ap"] == pytest.approx(expected["coco-ap"], abs=1e-4)

    def test_only_the_xml_marks_difficult_objects(self, score, data, tmp_path):
        ours, expected = score("pascalvoc_format").scores, score("coco_format_v1").scores
        differing = [
            name for name in ours if ours[name] != pytest.approx(expected[name], abs=1e-12)
        ]
        assert differing == [
            "voc2007-ap",
            "voc2012-ap",
            "vocdevkit-ap",
            "detectron2-voc2007-ap",
            "detectron2-voc2012-ap",
        ]
        easy = shutil.copytree(data / "voc_boxes_100/gts/pascalvoc_format", tmp_path / "easy")
        for path in list(easy.iterdir()):
            text = path.read_text().replace("<difficult>1", "<difficult>0")
            path.chmod(0o644)
            path.write_text(text)
        assert score(easy).scores == pytest.approx(expected, abs=1e-12)

    def test_numbers_that_follow_another_list_of_classes_are_noticed(self, data):
        folder = data / "voc_boxes_100"
        ours = Outcome(
            folder / "gts/yolo_format", folder / "dets/rel_xywh", detection={"box_format": "yolo"}
        )
        assert "number their classes differently" in ours.warnings
