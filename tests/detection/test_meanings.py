"""Names, numbers, headings and settings mean the same in every format, or are spoken of."""

import json

import msgspec
import numpy as np
import pytest

from ioulab.config.detection import READING_SETTINGS, Detection
from ioulab.config.source import Source
from ioulab.errors import InputError
from ioulab.readers.annotations.model import Header
from ioulab.readers.annotations.registry import FORMATS
from ioulab.readers.annotations.sources import SETTINGS_OF_ANY_FORMAT
from tests.detection.scenes import (
    B,
    Outcome,
    named_coco,
    one_image,
    result,
    score_coco,
    score_files,
    voc,
    write,
)
from tests.support import evaluate_json, write_masks

XYXY = {"box_format": "xyxy"}
BOAT = named_coco({"a.jpg": [(1, [10, 20, 30, 40])]}, {1: "boat"})


class TestNames:
    composed, decomposed = "bouée rouge", "Boue\u0301e\u00a0 rouge\u200b"

    @pytest.mark.parametrize(
        "prediction",
        [
            {"p/a.txt": f"{decomposed} 1 0 0 10 10".encode()},
            {"p/a.xml": voc((decomposed, B, "")).encode()},
            {"p/a.csv": f"image,label,x1,y1,x2,y2\na,{decomposed},0,0,10,10".encode()},
            {"p/a.json": named_coco({"a.jpg": [(7, B)]}, {7: decomposed})},
        ],
    )
    def test_spellings_that_look_alike_are_one_class(self, prediction, tmp_path):
        files = {"t.json": named_coco({"a.jpg": [(1, B)]}, {1: self.composed})} | prediction
        assert score_files(tmp_path, files, "t.json", **XYXY).per_class("coco-ap") == {
            self.composed: 1
        }

    def test_also_within_one_side_and_in_settings(self, tmp_path):
        lines = "bouée 0 0 9 9\nboue\u0301e 20 20 29 29\nraft 40 40 49 49".encode()
        files = {"t/a.txt": lines, "p/a.txt": "raft 1 40 40 49 49"}
        assert score_files(tmp_path, files, **XYXY).per_class("coco-ap") == {"bouée": 0, "raft": 1}
        for key, value in {"ignore": "BOUE\u0301E", "exclude": "boue\u0301e"}.items():
            assert score_files(tmp_path, files, settings={key: value}, **XYXY)["coco-ap"] == 1
        merged = {"truth_map": {"boue\u0301e": "raft"}}
        assert list(score_files(tmp_path, files, settings=merged, **XYXY).per_class("coco-ap")) == [
            "raft"
        ]

    @pytest.mark.parametrize("labels", [(1, 2), (2, 3)])
    def test_digits_are_names_unless_the_boxes_show_that_they_are_ids(self, labels, tmp_path):
        names = {number + 1: str(number) for number in range(10)}
        truth = named_coco({"a.jpg": [(2, B), (3, [50, 50, 10, 10])]}, names)
        files = {"t.json": truth, "p/a.txt": f"{labels[0]} 1 0 0 10 10\n{labels[1]} 1 50 50 60 60"}
        assert score_files(tmp_path, files, "t.json", **XYXY)["coco-ap"] == 1


class TestTables:
    def score(self, folder, table, truth=BOAT, **detection):
        return score_files(
            folder, {"t.json": truth, "p.csv": table}, "t.json", "p.csv", **detection
        )

    @pytest.mark.parametrize(
        "table",
        [
            "Image Name,Class Name,left,top,right,bottom,conf\na.jpg,boat,10,20,40,60,0.9",
            "image_path,category_id,xmin,ymin,width,height,score\nval/a.jpg,1,10,20,30,40,0.9",
            "file,label,x_center,y_center,w,h,confidence\na.jpg,boat,0.25,0.4,0.3,0.4,0.9",
            "xmin,ymin,xmax,ymax,confidence,class,name,image\n10,20,40,60,0.9,8,boat,a.jpg",
            "filename,class,xmin,ymin,xmax,ymax,width,height\na.jpg,boat,10,20,40,60,30,40",
        ],
    )
    def test_headings(self, table, tmp_path):
        ours = self.score(tmp_path, table)
        assert (ours["object-iou"], ours.warnings) == (pytest.approx(1), "")

    def test_x_and_y_get_a_remedy_that_works(self, tmp_path):
        table = "image,class,x,y,width,height\na,boat,25,40,30,40"
        with pytest.raises(InputError, match=r"corner or its centre\n.*--box-format"):
            self.score(tmp_path, table)
        ours = self.score(tmp_path, table, box_format="cxcywh")
        assert (ours["coco-ap"], ours.warnings) == (1, "")

    def test_sizes_difficult_objects_and_empty_images(self, tmp_path):
        table = (
            "filename,width,height,class,xmin,ymin,xmax,ymax,difficult\n"
            "a.jpg,200,100,boat,20,10,60,30,0\na.jpg,200,100,boat,90,90,99,99,1\nb.jpg,200,100,,,,,,\n"
        )
        files = {
            "t.csv": table,
            "p/a.txt": "boat .2 .2 .2 .2 0.5",
            "p/b.txt": "boat .2 .2 .2 .2 0.9",
        }
        ours = score_files(tmp_path, files, "t.csv", box_format="yolo", score_column="last")
        assert ours["voc2012-ap"] == 0.5
        assert "images without objects: b.jpg" in ours.warnings

    def test_an_angle_is_refused(self, tmp_path):
        with pytest.raises(InputError, match="line 2: is rotated, by its angle"):
            self.score(tmp_path, "image,class,cx,cy,w,h,angle\na,boat,25,40,30,40,0.3")
        ours = self.score(tmp_path, "image,class,x1,y1,x2,y2,angle\na,boat,10,20,40,60,0.3")
        assert (ours["coco-ap"], "column angle" in ours.warnings) == (1, True)

    def test_a_workbook(self, tmp_path):
        import openpyxl

        book = openpyxl.Workbook()
        book.active.append(["filename", "class", "xmin", "ymin", "xmax", "ymax", "score"])
        book.active.append(["a.jpg", "boat", 10, 20, 40, 40, 0.9])
        book.save(tmp_path / "p.xlsx")
        files = {"t.json": BOAT, "p.xlsx": (tmp_path / "p.xlsx").read_bytes()}
        assert score_files(tmp_path, files, "t.json", "p.xlsx")["object-iou"] == 0.5

    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("a.csv", 'image,class,score,x1,y1,x2,y2\na,boat,"{}","1,100",0,"1,500",9'),
            ("a.txt", "boat {} 1,100 0 1,500 9"),
            ("a.xml", voc(("boat", ("1,100", 0, "1,500", 9), "<score>{}</score>"), width=0)),
        ],
    )
    def test_a_comma_before_three_digits_is_settled_or_refused(self, name, text, tmp_path):
        def score(confidence, box):
            files = {"t.json": named_coco({"a.jpg": [(1, box)]}, {1: "boat"})}
            files[f"p/{name}"] = text.format(confidence)
            return score_files(tmp_path, files, "t.json", **XYXY)["object-iou"]

        assert score("0.9", [1100, 0, 400, 9]) == 1
        assert score("0,9", [1.1, 0, 0.4, 9]) == pytest.approx(1)
        with pytest.raises(InputError, match="may be a fraction or mean 1100"):
            score("1", B)


class TestSettingsWithoutEffect:
    @pytest.mark.parametrize(
        ("setting", "flag"),
        [
            ({"truth_box_format": "xyxy"}, "--truth-box-format"),
            ({"score_column": "last"}, "--score-column"),
            ({"id_divisor": 1000}, "--id-divisor"),
            ({"voc_pixels": "edges"}, "--voc-pixels"),
            ({"subset": "val"}, "--subset"),
            ({"kpt_shape": (17, 3)}, "detection.kpt_shape"),
        ],
    )
    def test_they_are_named(self, setting, flag, tmp_path):
        ours = score_coco(tmp_path, one_image(B), [result()], detection=setting)
        assert (ours["coco-ap"], ours.warnings.partition(":")[0]) == (1, f"{flag} has no effect")

    def test_one_side_s_use_is_enough(self, tmp_path):
        files = {"t/a.txt": "1 0 0 10 10", "p.json": [result(image_id="a")]}
        assert score_files(tmp_path, files, "t", "p.json", **XYXY).warnings == ""
        ours = score_files(
            tmp_path, files, "t", "p.json", box_format="cxcywh", truth_box_format="xyxy"
        )
        assert "--box-format has no effect" in ours.warnings

    def test_settings_for_label_maps_and_sizes_that_the_truth_overrules(self, tmp_path):
        settings = {"prediction_options": {"threshold": 0.5}, "detection": {"image_sizes": (9, 9)}}
        ours = score_coco(tmp_path, one_image(B), [result()], **settings)
        assert "(threshold) have no effect" in ours.warnings
        assert "--image-sizes is not used for 1 images" in ours.warnings

    def test_files_that_are_passed_over_are_named(self, tmp_path):
        files = {f"{side}/{name}.xml": voc(("cat", B, "")) for name in "abc" for side in "tp"}
        assert "without" not in score_files(tmp_path, files).warnings
        ours = score_files(tmp_path, files | {"t/instances.json": one_image(B)})
        assert "is read as Pascal VOC XML, and so without instances.json" in ours.warnings

    def test_affixes_that_fit_no_name(self, tmp_path):
        affixes = {"prefix": "cam_", "suffix": "_gt"}
        warnings = score_coco(tmp_path, BOAT, [result()], truth_options=affixes).warnings
        assert "The prefix cam_ changes no" in warnings
        assert "The suffix _gt changes no" in warnings

    def test_every_reading_setting_exists_and_has_a_format(self):
        heeded = {name for known in FORMATS for name in known.settings}
        of_sources = Source.model_fields.keys() - Detection.model_fields.keys()
        assert (SETTINGS_OF_ANY_FORMAT | heeded) - of_sources == READING_SETTINGS
        assert set(Detection.model_fields) >= READING_SETTINGS


class TestBinaryMasks:
    cells = np.array([[1, 1, 0, 2, 0], [0, 0, 0, 0, 2], [3, 3, 3, 0, 0]])

    @pytest.mark.parametrize("side", ["truth", "prediction"])
    def test_they_get_a_remedy_that_works(self, side, tmp_path):
        maps = {"truth": self.cells, "prediction": self.cells, side: 255 * (self.cells > 0)}
        sides = [write_masks(tmp_path / name, {"a": own}) for name, own in maps.items()]
        assert f"--components {side}" in Outcome(*sides, "instances").warnings
        document = evaluate_json(*sides, "--task", "instances", "--components", side)
        assert document["models"]["prediction"]["scores"]["pq"] == 1

    def test_components_keep_classes_and_void(self, tmp_path):
        truth = write_masks(tmp_path / "t", {"a": [1, 1, 2, 0, 1, 9, 0, 9]})
        found = write_masks(tmp_path / "p", {"a": [1001, 1001, 2001, 0, 1002, 0, 0, 2002]})
        settings = {"id_divisor": 1000, "components": "truth"}
        ours = Outcome(truth, found, "panoptic", detection=settings, ignore=9)
        assert ours.per_class("pq") == {"1": 1, "2": 1}


class TestChannels:
    ids = np.zeros((8, 12), int)
    ids[:3, :3], ids[4:, 4:8], ids[:2, 9:] = 1, 2, 3

    def sides(self, folder, predicted_ids, predicted_types):
        types = np.array([0, 1, 2, 1])[self.ids]
        for side, channels in (("t", (self.ids, types)), ("p", (predicted_ids, predicted_types))):
            (folder / side).mkdir(exist_ok=True)
            np.save(folder / side / "a.npy", np.dstack(channels))
        return folder / "t", folder / "p"

    def test_ids_beside_types_get_a_remedy_that_works(self, tmp_path):
        types = np.array([0, 1, 2, 2])[self.ids]
        types[0, 0] = 2  # outvoted
        sides = self.sides(tmp_path, 7 * self.ids, types)
        with pytest.raises(InputError, match=r"looks like channels\n.*'channel: 0'"):
            Outcome(*sides, "instances")
        first = {f"{side}_options": {"channel": 0} for side in ("truth", "prediction")}
        assert Outcome(*sides, "instances", **first)["pq"] == 1
        ours = Outcome(*sides, "instances", detection={"class_channel": 1}, **first)
        assert ours.per_class("pq") == pytest.approx({"1": 1 / 1.5, "2": 1 / 1.5})

    def test_swapped_axes_get_a_remedy_that_works(self, tmp_path):
        sides = (
            write_masks(tmp_path / n, {"a": m}) for n, m in (("t", self.ids), ("p", self.ids.T))
        )
        truth, prediction = sides
        with pytest.raises(InputError, match="axes look swapped, so declare 'transpose'"):
            Outcome(truth, prediction, "instances")
        assert Outcome(truth, {"path": prediction, "transpose": True}, "instances")["pq"] == 1

    def test_what_the_reader_of_maps_doubts_is_said_once(self, tmp_path):
        maps = write_masks(tmp_path / "t", dict.fromkeys("abc", self.ids))
        ours = Outcome(maps, {"path": maps, "key": "ids"}, "instances")
        assert ours.warnings.count("'key' does not apply. The same holds for 2 more.") == 1


class TestRunLengths:
    """Kaggle numbers the pixels from 1, down the columns."""

    ids = np.array([[1, 0, 0, 2], [1, 1, 0, 2], [0, 0, 0, 2]])

    @pytest.mark.parametrize(
        ("rows", "order"), [("a,1 2 5 1\na,10 3", None), ("a,1 1 5 2\na,4 1 8 1 12 1", "rows")]
    )
    def test_each_row_is_an_object_of_the_truth_s_size(self, rows, order, tmp_path):
        truth = write_masks(tmp_path / "t", {"a": self.ids, "b": np.zeros((2, 2))})
        table = write(tmp_path / "p.csv", f"ImageId,EncodedPixels\n{rows}\nb,\n")
        ours = Outcome(truth, {"path": table, "run_order": order}, "instances")
        assert (ours["pq"], "down the columns" in ours.warnings) == (1, order is None)

    def test_a_truth_with_sizes_and_classes_also_gives_boxes(self, tmp_path):
        files = {"t.csv": "Cells\n\nid,annotation,width,height,cell_type\na,1 2 5 1,4,3,astro\n"}
        ours = score_files(tmp_path, files | {"p/a.txt": "astro 1 0 0 2 2"}, "t.csv", **XYXY)
        assert ours.per_class("coco-ap") == {"astro": 1}

    def test_unknown_sizes_get_a_remedy_that_works(self, tmp_path):
        files = {"t.csv": "ImageId,EncodedPixels\na.jpg,1 2 5 1\n"}
        with pytest.raises(InputError, match=r"the size of a\n.*--image-sizes"):
            score_files(tmp_path, files, "t.csv", "t.csv", "instances")
        assert (
            score_files(tmp_path, files, "t.csv", "t.csv", "instances", image_sizes=(4, 3))["pq"]
            == 1
        )

    @pytest.mark.parametrize("runs", ["0 2", "5 2 1 2", "11 3", "1 2 5", "1 x"])
    def test_faulty_runs_are_refused(self, runs, tmp_path):
        files = {"t.csv": f"ImageId,EncodedPixels\na.jpg,{runs}\n"}
        with pytest.raises(InputError, match=r"line 2: has (a )?run"):
            score_files(tmp_path, files, "t.csv", "t.csv", "instances", image_sizes=(4, 3))


def test_a_header_that_an_earlier_version_stored_still_loads():
    stored = '{"format": "xml", "images": [{"id": "a", "shape": [2, 3]}], "categories": {"0": {}}}'
    header = msgspec.convert(json.loads(stored), Header, str_keys=True)
    assert (header.images[0].shape, header.numbering, header.unused_settings) == ((2, 3), "ids", [])
