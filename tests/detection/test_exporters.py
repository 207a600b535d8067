"""Each labelling tool's and benchmark's files, with every field that bears on a score."""

import base64
import io
import json
import math

import numpy as np
import pytest
from PIL import Image

from ioulab.errors import InputError
from tests.detection.scenes import (
    B,
    block,
    named_coco,
    one_image,
    picture,
    result,
    rle,
    score_coco,
    score_files,
    voc,
)
from tests.support import evaluate_json

XYXY = {"box_format": "xyxy"}


def masks(*arrays):
    return [result(None, image_id="a", category_name="boat", segmentation=rle(m)) for m in arrays]


def shape(kind, points, label="boat", **keys):
    plain = {"label": label, "points": points, "group_id": None, "shape_type": kind, "flags": {}}
    return plain | keys


def labelme(*shapes, **keys):
    head = {"version": "5.4.1", "flags": {}, "shapes": shapes, "imagePath": "..\\images\\a.jpg"}
    return head | {"imageData": None, "imageHeight": 100, "imageWidth": 100} | keys


def cvat(shapes, labels=("boat",), images=""):
    listed = "".join(f"<label><name>{name}</name></label>" for name in labels)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>'
        f"<meta><task><labels>{listed}</labels></task></meta>"
        f'<image id="0" name="a.jpg" subset="val" width="100" height="100">{shapes}</image>'
        f"{images}</annotations>"
    )


def cvat_box(corners, label="boat", inner=""):
    place = " ".join(
        f'{k}="{n}"' for k, n in zip(("xtl", "ytl", "xbr", "ybr"), corners, strict=True)
    )
    return f'<box label="{label}" occluded="0" {place} z_order="0">{inner}</box>'


class TestLabelMe:
    def test_every_region_has_its_box(self, tmp_path):
        truth = labelme(
            shape("rectangle", [[30, 30], [10, 10]], group_id=1),
            shape("rectangle", [[0, 0], [5, 0], [5, 5], [0, 5]], group_id=1),
            shape("Circle", [[70, 70], [76, 78]]),
            shape("polygon", [[40, 0], [50, 0], [45, 9]], group_id=2),
            shape(None, [[55, 0], [60, 0], [60, 20]], group_id=2),
            shape("point", [[5, 5]]),
        )
        lines = ["10 10 30 30", "0 0 5 5", "60 60 80 80", "40 0 60 20"]
        files = {"t/a.json": truth, "p/a.txt": "".join(f"boat 1 {line}\n" for line in lines)}
        ours = score_files(tmp_path, files | {"t/a.jpg": picture()}, **XYXY)
        assert ours["pooled-iou"] == pytest.approx(1)
        assert "left out: 1 point" in ours.warnings

    def test_every_region_has_its_mask(self, tmp_path):
        patch = io.BytesIO()
        Image.fromarray(np.array([[1, 1, 0], [0, 1, 1]], np.uint8)).save(patch, "PNG")
        truth = labelme(
            shape("rectangle", [[10, 10], [30, 30]], group_id=4),
            shape("polygon", [[40, 0], [50, 0], [50, 5], [40, 5]], group_id=4),
            shape("mask", [[60, 70], [62, 71]], mask=base64.b64encode(patch.getvalue()).decode()),
        )
        found = masks(
            block(10, 10, 30, 30) | block(40, 0, 50, 5),
            block(60, 70, 62, 71) | block(61, 71, 63, 72),
        )
        files = {"t/a.json": truth, "t/a.jpg": picture(), "p.json": found}
        assert score_files(tmp_path, files, "t", "p.json", "instances")["pq"] == 1

    def test_a_circle_and_a_size_that_only_the_picture_gives(self, tmp_path):
        truth = labelme(shape("circle", [[50, 50], [50, 90]]))
        truth |= {"imageData": base64.b64encode(picture()).decode()}
        del truth["imageHeight"], truth["imageWidth"]
        files = {
            "t/a.json": json.dumps(truth, sort_keys=True),
            "p.json": masks(block(10, 10, 90, 90)),
        }
        ours = score_files(tmp_path, files, "t", "p.json", "instances")
        assert ours["object-iou"] == pytest.approx(math.pi / 4, abs=0.005)

    def test_reserved_labels_and_flags(self, tmp_path):
        truth = labelme(
            shape("rectangle", [[10, 10], [30, 30]]),
            shape("rectangle", [[50, 50], [99, 99]], "__ignore__"),
            shape("rectangle", [[12, 12], [14, 14]], "_background_"),
            shape("rectangle", [[0, 60], [9, 70]], flags={"difficult": True}),
        )
        files = {"t/a.json": truth, "p/a.txt": "boat 0.9 60 60 70 70\nboat 0.5 10 10 30 30"}
        ours = score_files(tmp_path, files, **XYXY)
        assert ours.per_class("coco-ap") == {"boat": pytest.approx(51 / 101)}
        files["p/a.txt"] = "boat 0.5 10 10 30 30"
        assert score_files(tmp_path, files, **XYXY)["voc2012-ap"] == 1

    def test_scores_make_it_a_prediction(self, tmp_path):
        near, far = [[10, 10], [30, 30]], [[50, 50], [60, 60]]
        found = labelme(shape("rectangle", near, score=0.3), shape("rectangle", far, score=0.8))
        files = {"t/a.json": labelme(shape("rectangle", near)), "p/a.json": found}
        assert score_files(tmp_path, files)["coco-ap"] == 0.5

    def test_a_picture_without_a_file_gets_a_remedy_that_works(self, tmp_path):
        files = {"t/a.json": labelme(shape("rectangle", [[10, 10], [30, 30]]))}
        files |= {"t/a.jpg": picture(), "t/sea.jpg": picture(), "p/sea.txt": "boat 1 0 0 9 9"}
        files["p/a.txt"] = "boat 0.5 10 10 30 30"
        assert (
            "no annotation file, and are not scored: sea"
            in score_files(tmp_path, files, **XYXY).warnings
        )
        files["t/sea.json"] = labelme(imagePath="sea.jpg")
        assert score_files(tmp_path, files, **XYXY)["coco-ap"] == 0.5

    @pytest.mark.parametrize(
        ("faulty", "message"),
        [
            (shape("oriented_rectangle", [[5, 0], [9, 5], [5, 9], [0, 5]]), "shape 1: is rotated"),
            (shape("polygon", [[0, 0], [5, 5]]), "is a polygon of 2 points"),
            (shape("mask", [[0, 0], [5, 5]], mask="AAAA"), "not a readable PNG mask"),
            (shape("rectangle", [[0, 0], [5, 5]], " "), "has no class"),
            (shape("rectangle", [[0, 0], [5]]), "is not LabelMe's JSON"),
        ],
    )
    def test_faults(self, faulty, message, tmp_path):
        with pytest.raises(InputError, match=message):
            score_files(tmp_path, {"t/a.json": labelme(faulty), "p/a.txt": ""}, **XYXY)


class TestCvat:
    outlines = (
        '<polygon label="boat" points="10.00,10.00;30.00,10.00;30.00,30.00;10.00,30.00" '
        'group_id="1"/><mask label="boat" rle="0, 2, 2, 2" left="60" top="70" width="3" '
        'height="2" group_id="1"/>'
    )

    @pytest.mark.parametrize(
        ("name", "convention"), [("is_crowd", "coco-ap"), ("Difficult", "voc2012-ap")]
    )
    def test_attributes(self, name, convention, tmp_path):
        for value, is_excused in (("true", True), ("false", False)):
            marked = cvat_box(
                (50, 50, 99, 99), inner=f'<attribute name="{name}">{value}</attribute>'
            )
            files = {"t.xml": cvat(cvat_box(B) + marked), "p/a.txt": "boat 1 0 0 10 10"}
            assert (score_files(tmp_path, files, "t.xml", **XYXY)[convention] == 1) == is_excused

    def test_the_shapes_of_a_group_are_one_mask(self, tmp_path):
        found = masks(block(10, 10, 30, 30) | block(60, 70, 62, 71) | block(61, 71, 63, 72))
        files = {"t/annotations.xml": cvat(self.outlines + cvat_box(B)), "p.json": found}
        files["t/images/a.jpg"] = picture()
        ours = score_files(tmp_path, files, "t", "p.json", "instances")
        assert (ours["pq"], "left out: 1 box" in ours.warnings) == (1, True)

    def test_outlines_give_boxes_where_there_are_no_others(self, tmp_path):
        oval = '<ellipse label="boat" cx="50" cy="20" rx="10" ry="5" rotation="90"/>'
        files = {
            "t.xml": cvat(self.outlines + oval),
            "p/a.txt": "boat 1 10 10 63 72\nboat 1 45 10 55 30",
        }
        assert score_files(tmp_path, files, "t.xml", **XYXY)["pooled-iou"] == pytest.approx(1)

    def test_yolo_s_numbers_follow_the_order_of_the_labels(self, tmp_path):
        files = {
            "t.xml": cvat(cvat_box(B, "raft"), ("raft", "boat")),
            "p/a.txt": "0 .05 .05 .1 .1 1",
        }
        ours = score_files(tmp_path, files, "t.xml", box_format="yolo", score_column="last")
        assert ours.per_class("coco-ap") == {"raft": 1, "boat": None}

    def test_the_subsets_of_a_project(self, tmp_path):
        other = f'<image id="1" name="b.jpg" subset="train">{cvat_box(B)}</image>'
        files = {"t.xml": cvat(cvat_box(B), images=other), "p/a.txt": "boat 1 0 0 10 10"}
        assert "(train, val). --subset" in score_files(tmp_path, files, "t.xml", **XYXY).warnings
        assert score_files(tmp_path, files, "t.xml", subset="val", **XYXY)["coco-ap"] == 1

    def test_its_coco_export_keeps_rotation_and_flags_in_attributes(self, tmp_path):
        upright = {"attributes": {"occluded": False, "rotation": 0.0}}
        hard = {"bbox": [50, 50, 9, 9], "attributes": {"difficult": True}}
        assert score_coco(tmp_path, one_image(upright, hard), [result()])["voc2012-ap"] == 1
        with pytest.raises(InputError, match=r"annotation 1 \(image 1\): is rotated"):
            score_coco(tmp_path, one_image({"attributes": {"rotation": 30.5}}), [result()])


class TestVoc:
    cat, dog = ("cat", (11, 11, 30, 30), ""), ("traffic_light", (61, 61, 80, 80), "")
    truth = {"t/000010.xml": voc(cat), "t/2007_000067.xml": voc(dog)}  # noqa: RUF012

    @pytest.mark.parametrize("start", ["comp4_det_test_", "comp3_9f0c-41_det_val_", "det_test_"])
    def test_the_devkit_s_file_for_each_class(self, start, tmp_path):
        results = {
            f"p/Main/{start}cat.txt": "000010 0.5 11 11 30 30\n2007_000067 0.9 11 11 30 30\n",
            f"p/Main/{start}traffic_light.txt": "2007_000067 0.8 61.0 61.0 80.0 80.0\n",
            "p/Main/comp1_cls_test_cat.txt": "000010 0.5\n",
        }
        ours = score_files(tmp_path, self.truth | results)
        assert ours.per_class("voc2012-ap") == {"cat": 0.5, "traffic_light": 1}

    def test_files_named_for_classes_alone_get_a_remedy_that_works(self, tmp_path):
        files = self.truth | {"p/cat.txt": "000010 0.5 11 11 30 30\n", "p/traffic_light.txt": ""}
        with pytest.raises(InputError, match=r"a file for each class.*\n.*file_per=class"):
            score_files(tmp_path, files, **XYXY)
        ours = score_files(tmp_path, files, file_per="class", **XYXY)
        assert (ours["voc2012-ap"], "no effect" in ours.warnings) == (0.5, False)

    @pytest.mark.parametrize(
        ("pixels", "line"), [("zero-based", "10 10 29 29"), ("edges", "10 10 30 30")]
    )
    def test_pixels_from_1_get_a_remedy_that_works(self, pixels, line, tmp_path):
        files = {"t/a.xml": voc(self.cat), "p/a.txt": f"cat 1 {line}"}
        ours = score_files(tmp_path, files, **XYXY)
        assert (ours["coco-ap"] < 1, "--voc-pixels" in ours.warnings) == (True, True)
        sides = [tmp_path / "files" / side for side in "tp"]
        document = evaluate_json(
            *sides, "--task=boxes", "--box-format=xyxy", "--voc-pixels", pixels
        )
        assert document["models"]["p"]["scores"]["object-iou"] == 1
        assert not any("voc-pixels" in warning for warning in document["warnings"])

    def test_image_sets(self, tmp_path):
        files = {f"t/Annotations/{name}.xml": voc(self.cat) for name in "abc"}
        files |= {f"t/ImageSets/Main/{name}.txt": "a\n" for name in ("val", "train", "trainval")}
        files |= {"t/ImageSets/Main/cat_val.txt": "a  1\nb -1\n", "p/a.txt": "cat 1 11 11 30 30"}
        assert "--subset chooses a list" in score_files(tmp_path, files, **XYXY).warnings
        assert score_files(tmp_path, files, subset="val", **XYXY)["voc2012-ap"] == 1
        assert score_files(tmp_path, files, subset="cat_val", **XYXY)["voc2012-ap"] == 0.5

    def test_the_filename_pairs_where_the_file_s_own_name_does_not(self, tmp_path):
        files = {"t/1.xml": voc(self.cat, head="<filename>dock.jpg</filename>")}
        files["p/dock.txt"] = "cat 1 11 11 30 30"
        assert score_files(tmp_path, files, **XYXY)["coco-ap"] == 1
        files["t/dock.xml"] = voc(self.dog)
        assert "(1 names dock)" in score_files(tmp_path, files, **XYXY).warnings

    @pytest.mark.parametrize(
        "extra",
        [
            "<robndbox><cx>5</cx><cy>5</cy><w>4</w><h>2</h><angle>0.5</angle></robndbox>",
            "<attributes><attribute><name>rotation</name><value>12.5</value></attribute></attributes>",
        ],
    )
    def test_rotation_is_refused(self, extra, tmp_path):
        with pytest.raises(InputError, match="object 1: is rotated"):
            score_files(tmp_path, {"t/a.xml": voc(("cat", B, extra)), "p/a.txt": ""})

    @pytest.mark.parametrize(
        ("name", "declared", "saved", "setting"),
        [
            ("лодка", "windows-1251", "cp1251", None),
            ("小船", "GBK", "gbk", None),
            ("bouée", "utf-8", "cp1252", None),
            ("лодка", "utf-8", "utf-16", None),
            ("лодка", "utf-8", "cp1251", "cp1251"),
        ],
    )
    def test_encodings(self, name, declared, saved, setting, tmp_path):
        text = f'<?xml version="1.0" encoding="{declared}"?>' + voc((name, B, ""))
        files = {"t/a.xml": text.encode(saved), "p/a.txt": f"{name} 1 0 0 10 10".encode()}
        ours = score_files(tmp_path, files, settings={"encoding": setting}, **XYXY)
        assert ours.per_class("coco-ap") == {name: 1}


class TestKitti:
    def line(self, kind, box, score=""):
        return f"{kind} 0.00 0 -1.58 {box} 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59 {score}\n"

    def test_labels_and_results_with_a_region_that_nobody_cares_about(self, tmp_path):
        unlabelled = "DontCare -1 -1 -10 500.00 160.00 590.00 190.00 -1 -1 -1 -1000 -1000 -1000 -10"
        files = {
            "t/label_2/000000.txt": "",
            "t/label_2/000001.txt": self.line("Car", "10 10 50 30") + unlabelled,
            "t/calib/000001.txt": "P0: 7.07e+02 0 6.04e+02 0 0 7.07e+02 1.8e+02 0 0 0 1 0\n",
            "p/000000.txt": self.line("Car", "10 10 50 30", 0.7),
            "p/000001.txt": self.line("Car", "510 165 540 185", 0.9)
            + self.line("Car", "10 10 50 30", 0.6),
        }
        ours = score_files(tmp_path, files)
        assert ours.per_class("coco-ap") == {"Car": 0.5}
        assert "KITTI's own protocol is not applied" in ours.warnings

    def test_a_short_line_is_refused(self, tmp_path):
        files = {"t/a.txt": self.line("Car", "1 1 5 5") + self.line("Car", "1 1 5"), "p/a.txt": ""}
        with pytest.raises(InputError, match="line 2: has 13 numbers"):
            score_files(tmp_path, files)


class TestCocoFields:
    @pytest.mark.parametrize("area", [0, 1.0, 0.36, -1, 10_000])
    def test_a_placeholder_area_gets_a_remedy_that_works(self, area, tmp_path):
        box = [10, 10, 60, 60]
        truth, results = one_image({"bbox": box, "area": area}), [result(box)]
        ours = score_coco(tmp_path, truth, results)
        assert (ours["coco-ap-medium"], "truth_area=measured" in ours.warnings) == (None, True)
        ours = score_coco(tmp_path, truth, results, detection={"truth_area": "measured"})
        assert (ours["coco-ap-medium"], ours.warnings) == (1, "")

    @pytest.mark.parametrize("area", [300, [300], [100, 200]])
    def test_a_thin_object_keeps_its_area(self, area, tmp_path):
        box = [10, 10, 60, 60]
        ours = score_coco(tmp_path, one_image({"bbox": box, "area": area}), [result(box)])
        assert (ours["coco-ap-small"], ours.warnings) == (1, "")

    def test_corners_in_results_get_a_remedy_that_works(self, tmp_path):
        truth, results = one_image([60, 60, 20, 20]), [result([60, 60, 80, 80])]
        assert "results_box_format=xyxy" in score_coco(tmp_path, truth, results).warnings
        ours = score_coco(tmp_path, truth, results, detection=XYXY)
        assert "--box-format has no effect" in ours.warnings
        ours = score_coco(tmp_path, truth, results, detection={"results_box_format": "xyxy"})
        assert (ours["coco-ap"], ours.warnings) == (1, "")

    def test_fractions_in_results_are_named(self, tmp_path):
        ours = score_coco(tmp_path, one_image([20, 20, 50, 50]), [result([0.2, 0.2, 0.5, 0.5])])
        assert "may be fractions" in ours.warnings

    def test_detectron2_s_bbox_mode(self, tmp_path):
        truth = one_image(
            {"bbox": [5, 5, 15, 15], "bbox_mode": 0}, {"bbox": [50, 50, 9, 9], "bbox_mode": 1}
        )
        results = [result([5, 5, 10, 10]), result([50, 50, 9, 9])]
        assert score_coco(tmp_path, truth, results)["coco-ap"] == 1

    def test_confidence_is_a_score(self, tmp_path):
        results = [
            {"image_id": 1, "category_id": 1, "bbox": box, "confidence": confidence}
            for box, confidence in ((B, 0.2), ([50, 50, 9, 9], 0.9))
        ]
        assert score_coco(tmp_path, one_image(B), results)["coco-ap"] == 0.5

    def test_sahi_s_category_name_overrules_the_number(self, tmp_path):
        truth = named_coco({"a.jpg": [(2, B)]}, {1: "boat", 2: "buoy"})
        assert score_coco(tmp_path, truth, [result(category_name="buoy")])["coco-ap"] == 1
        assert (
            score_coco(tmp_path, truth, [result(category_id=2, category_name="x")])["coco-ap"] == 1
        )

    @pytest.mark.parametrize("value", [math.nan, -math.inf])
    def test_what_is_not_finite_gets_a_remedy_that_works(self, value, tmp_path):
        truth = one_image(B) | {"info": {"note": "NaN, [NaN]", "mean": value}}
        with pytest.raises(InputError, match=r"holds (NaN|Infinity) at byte.*\n.*write null"):
            score_coco(tmp_path, truth, [result()])
        truth["info"]["mean"] = None
        assert score_coco(tmp_path, truth, [result()])["coco-ap"] == 1

    def test_a_fault_far_down_a_list_has_its_place(self, tmp_path):
        with pytest.raises(InputError, match=r"`\$\[5000\]\.bbox\[1\]`"):
            score_coco(tmp_path, one_image(B), [result()] * 5000 + [result([0, "x", 1, 1])])

    def test_a_prefix_is_taken_from_names_inside_a_file(self, tmp_path):
        files = {"t.json": named_coco({f"cam_{n}.jpg": [(1, B)] for n in "ab"}, {1: "boat"})}
        files |= {f"p/{name}.txt": "boat 1 0 0 10 10" for name in "ab"}
        with pytest.raises(InputError, match="'prefix: cam_' for the truth"):
            score_files(tmp_path, files, "t.json", **XYXY)
        settings = {"truth_options": {"prefix": "cam_"}}
        assert score_files(tmp_path, files, "t.json", settings=settings, **XYXY)["coco-ap"] == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "via_region_data.json",
            {"a.jpg9": {"filename": "a.jpg", "regions": [{"shape_attributes": {"name": "rect"}}]}},
            "VGG Image Annotator.*\n.*COCO format",
        ),
        (
            "via.csv",
            "filename,file_size,region_count,region_shape_attributes\na.jpg,9,1,{}\n",
            "VGG Image Annotator",
        ),
        (
            "project-1.json",
            [{"id": 1, "annotations": [{"result": [{"from_name": "label", "value": {"x": 1}}]}]}],
            "Label Studio's own export\n.*Export",
        ),
        (
            "ds0/ann/a.jpg.json",
            {
                "size": {"height": 9},
                "objects": [{"classTitle": "boat", "points": {"exterior": []}}],
            },
            "Supervisely.*\n.*Export to COCO",
        ),
        (
            "createml.json",
            [{"image": "a.jpg", "annotations": [{"label": "boat", "coordinates": {"x": 1}}]}],
            "Create ML",
        ),
        ("det_val.json", [{"name": "a.jpg", "labels": [{"box2d": {"x1": 1}}]}], "BDD100K"),
        ("a.json", [{"name": "boat", "class": 0, "confidence": 1, "box": {"x1": 1}}], "to_json"),
        ("obb.json", [{"image_id": 1, "category_id": 1, "rbox": [1] * 5}], "rotated boxes"),
        ("pose.json", [{"image_id": 1, "category_id": 1, "keypoints": [1, 1, 1]}], "keypoint"),
        ("P0001.txt", "gsd:0.1\n27 21 28 21 28 22 27 22 plane 0\n", "DOTA"),
        ("0000001.txt", "684,8,273,116,1,4,0,0\n", "VisDrone"),
    ],
)
@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_a_format_that_is_not_read_is_named(name, content, message, task, tmp_path):
    files = {"t.json": one_image({"segmentation": [[0, 0, 9, 0, 9, 9]]}), f"p/{name}": content}
    with pytest.raises(InputError, match=message):
        score_files(tmp_path, files | {"p/a.png": picture(kind="PNG")}, "t.json", "p", task)


@pytest.mark.parametrize("prediction", ["p", "p/results.pkl"])
def test_a_pickle_is_named_and_never_opened(prediction, tmp_path):
    files = {"t.json": one_image(B), "p/results.pkl": b"\x80\x04]\x94."}
    with pytest.raises(InputError, match=r"is a pickle.*\n.*json\.dump"):
        score_files(tmp_path, files, "t.json", prediction)
