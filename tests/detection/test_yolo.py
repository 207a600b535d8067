"""Datasets and results as Ultralytics, Roboflow and Label Studio write them."""

from pathlib import PurePath

import pytest

from ioulab.errors import InputError
from tests.detection.scenes import (
    Outcome,
    block,
    named_coco,
    picture,
    result,
    rle,
    score_coco,
    score_files,
    write,
)
from tests.support import evaluate_json

NEAR, FAR = [10, 10, 20, 20], [60, 60, 20, 20]
NEAR_LINE, FAR_LINE = "0.2 0.2 0.2 0.2", "0.7 0.7 0.2 0.2"
YOLO = {"box_format": "yolo", "score_column": "last"}
COCO_NAMES = ["person", *(f"class {number}" for number in range(1, 80))]


def validated(name, category_id, box, score=0.9):
    """An entry of predictions.json, as DetectionValidator.pred_to_json writes it."""
    stem = PurePath(name).stem
    image_id = int(stem) if stem.isnumeric() else stem
    return result(box, score, image_id=image_id, file_name=name, category_id=category_id)


def without_names(results):
    """As earlier versions wrote them."""
    return [{key: own[key] for key in own if key != "file_name"} for own in results]


class TestImagesOfResults:
    shuffled = named_coco({"002.jpg": [(1, NEAR)], "001.jpg": [(1, FAR)]}, {1: "boat"})
    results = (validated("001.jpg", 1, FAR), validated("002.jpg", 1, NEAR, 0.8))

    def test_file_names_overrule_ids_that_are_stems(self, tmp_path):
        ours = score_coco(tmp_path, self.shuffled, self.results)
        assert ours["coco-ap"] == 1
        assert "paired by file_name" in ours.warnings

    def test_without_file_names_the_boxes_show_that_ids_are_stems(self, tmp_path):
        ours = score_coco(tmp_path, self.shuffled, without_names(self.results))
        assert ours["coco-ap"] == 1
        assert "stem of a file_name" in ours.warnings

    def test_real_ids_stay_ids(self, tmp_path):
        ours = score_coco(tmp_path, self.shuffled, [result(NEAR), result(FAR, 0.8, image_id=2)])
        assert (ours["coco-ap"], "file_name" in ours.warnings) == (1, False)

    @pytest.mark.parametrize("change", [list, without_names])
    @pytest.mark.parametrize("names", [("dock.jpg", "pier.v2.png"), ("0139.jpg", "0007.jpg")])
    def test_stems_that_are_no_ids(self, names, change, tmp_path):
        truth = named_coco({f"val/{names[0]}": [(1, NEAR)], names[1]: [(1, FAR)]}, {1: "boat"})
        results = [validated(names[0], 1, NEAR), validated(names[1], 1, FAR, 0.8)]
        assert score_coco(tmp_path, truth, change(results))["coco-ap"] == 1

    def test_two_stems_of_one_number(self, tmp_path):
        truth = named_coco({"1.jpg": [(1, NEAR)], "01.jpg": [(1, FAR)]}, {1: "boat"})
        results = [validated("1.jpg", 1, NEAR), validated("01.jpg", 1, FAR, 0.8)]
        assert score_coco(tmp_path, truth, results)["coco-ap"] == 1

    def test_file_names_that_the_truth_lacks_leave_the_ids_in_charge(self, tmp_path):
        truth = named_coco({"dock.jpg": [(1, NEAR)]}, {1: "boat"})
        ours = score_coco(tmp_path, truth, [result(NEAR, file_name="frame_a.jpg")])
        assert ours["coco-ap"] == 1
        assert "image_id is used" in ours.warnings

    @pytest.mark.parametrize(
        "name", ["images/61a4c8f2-dock.jpg", "61a4c8f2__dock.jpg", "dock_jpg.rf.0f1e9c.jpg"]
    )
    def test_names_that_an_upload_changed(self, name, tmp_path):
        files = {"t.json": named_coco({name: [(0, NEAR)]}, {0: "boat"})}
        ours = score_files(tmp_path, files | {"p/dock.txt": f"0 {NEAR_LINE} 1"}, "t.json", **YOLO)
        assert ours["coco-ap"] == 1
        assert "paired by their names less" in ours.warnings


class TestClassNumbers:
    def score(self, folder, results, names="names: [boat, buoy, raft]", second=1, **settings):
        files = {"t/data.yaml": names, "t/images/a.jpg": picture(), "p.json": results}
        files["t/labels/a.txt"] = f"0 {NEAR_LINE}\n{second} {FAR_LINE}\n"
        return score_files(folder, files, "t", "p.json", settings=settings)

    from_1 = (validated("a.jpg", 1, NEAR), validated("a.jpg", 2, FAR))

    @pytest.mark.parametrize("names", ["names: [boat, buoy]", "names: [a, b, c]", "nc: 3", ""])
    def test_predictions_json_counts_from_1(self, names, tmp_path):
        files = {"t/data.yaml": names, "t/images/a.jpg": picture(), "p.json": self.from_1}
        files["t/labels/a.txt"] = f"0 {NEAR_LINE}\n1 {FAR_LINE}\n"
        ours = score_files(tmp_path, files, "t", "p.json", truth_box_format="yolo")
        assert ours["coco-ap"] == 1
        assert "count the classes from 1" in ours.warnings

    def test_also_against_coco_ids_from_0(self, tmp_path):
        truth = named_coco({"a.jpg": [(0, NEAR), (1, FAR)]}, {0: "boat", 1: "buoy", 2: "raft"})
        assert score_coco(tmp_path, truth, self.from_1)["coco-ap"] == 1
        assert score_coco(tmp_path, truth, self.from_1, prediction_map="label-ids")["coco-ap"] == 0

    def test_on_coco_it_writes_the_ids_of_91_classes(self, tmp_path):
        results = [validated("a.jpg", 1, NEAR), validated("a.jpg", 13, FAR)]  # a stop sign
        ours = self.score(tmp_path, results, f"names: {COCO_NAMES}", second=11)
        assert ours["coco-ap"] == 1
        results[1]["category_id"] = 12  # as on coco128, which it does not take for COCO
        assert self.score(tmp_path, results, f"names: {COCO_NAMES}", second=11)["coco-ap"] == 1

    def test_results_that_only_look_like_its_own_keep_their_numbers(self, tmp_path):
        assert self.score(tmp_path, [validated("a.jpg", 1, FAR)]).per_class("coco-ap")["buoy"] == 1

    def test_other_results_from_1_get_a_remedy_that_works(self, tmp_path):
        results = without_names(self.from_1)
        assert "pass --prediction-map reduce-zero" in self.score(tmp_path, results).warnings
        with pytest.raises(InputError, match="if from 1, --prediction-map reduce-zero"):
            self.score(tmp_path, results, "names: [boat, buoy]")
        assert self.score(tmp_path, results, prediction_map="reduce-zero")["coco-ap"] == 1

    def test_reduce_zero_says_what_it_drops(self, tmp_path):
        ours = self.score(tmp_path, [validated("a.jpg", 0, NEAR)], prediction_map="reduce-zero")
        assert "leaves out detections of class 0" in ours.warnings

    @pytest.mark.parametrize("numbers", [(0, 1), (1, 2)])
    def test_text_counts_from_0_unless_the_boxes_show_that_it_has_ids(self, numbers, tmp_path):
        truth = named_coco({"a.jpg": [(1, NEAR), (2, FAR)]}, {1: "boat", 2: "buoy", 3: "raft"})
        lines = f"{numbers[0]} {NEAR_LINE} 0.9\n{numbers[1]} {FAR_LINE} 0.8"
        files = {"t.json": truth, "p/a.txt": lines}
        assert score_files(tmp_path, files, "t.json", **YOLO)["coco-ap"] == 1

    def test_roboflow_s_parent_category_is_no_class(self, tmp_path):
        truth = named_coco({"a.jpg": [(1, NEAR), (2, FAR)]}, {0: "boat", 1: "boat", 2: "buoy"})
        for category in truth["categories"]:
            category["supercategory"] = "boat" if category["id"] else "none"
        files = {"t.json": truth, "p/a.txt": f"0 {NEAR_LINE} 0.9\n1 {FAR_LINE} 0.8"}
        expected = {"boat": 1, "buoy": 1}
        assert score_files(tmp_path, files, "t.json", **YOLO).per_class("coco-ap") == expected
        results = [result(NEAR), result(FAR, category_id=2)]
        assert score_coco(tmp_path, truth, results).per_class("coco-ap") == expected


class TestDatasets:
    def files(self, description, layout="{role}/{part}"):
        files = {"t/data.yaml": f"names: [boat]\n{description}"}
        for part, line in (("train", FAR_LINE), ("valid", NEAR_LINE), ("test", FAR_LINE)):
            files[f"t/{layout.format(role='labels', part=part)}/{part}1.txt"] = f"0 {line}"
            for name in (f"{part}1", f"{part}_empty"):
                files[f"t/{layout.format(role='images', part=part)}/{name}.jpg"] = picture()
        return files | {
            "p/valid1.txt": f"0 {NEAR_LINE} 0.8",
            "p/valid_empty.txt": f"0 {FAR_LINE} 1",
        }

    @pytest.mark.parametrize(
        ("description", "layout"),
        [
            ("train: images/train\nval: images/valid", "{role}/{part}"),
            ("path: ../datasets/boats\nval: [images/valid/]", "{role}/{part}"),
            ("train: ../train/images\nval: ../valid/images", "{part}/{role}"),
            ("validation: /content/boats-3/valid/images", "{part}/{role}"),
            ("val: C:\\boats\\valid", "{part}/{role}"),
            ("val: lists/chosen.txt", "{role}/{part}"),
            ("val: valid", "{part}"),
        ],
    )
    @pytest.mark.parametrize("truth", ["t", "t/data.yaml"])
    def test_val_is_scored_with_its_background_images(self, truth, description, layout, tmp_path):
        files = self.files(description, layout)
        files["t/lists/chosen.txt"] = (
            "../images/valid/valid1.jpg\n/a/images/valid/valid_empty.jpg\n"
        )
        if "chosen" not in description:
            del files["t/lists/chosen.txt"]
        ours = score_files(tmp_path, files, truth, **YOLO)
        assert (ours["coco-ap"], ours["coco-ar100"], ours.model["missing"]) == (0.5, 1, 0)
        assert "Only the images under 'val'" in ours.warnings
        assert "1 images in" in ours.warnings

    def test_a_description_may_lie_apart_from_its_data(self, tmp_path):
        files = self.files("") | {"cfg/boats.yaml": "path: ../t\nval: images/valid\nnames: [ship]"}
        ours = score_files(tmp_path, files, "cfg/boats.yaml", **YOLO)
        assert ours.per_class("coco-ap") == {"ship": 0.5}

    def test_predictions_of_another_subset_get_a_remedy_that_works(self, tmp_path):
        files = self.files("val: images/test\ntest: images/valid")
        with pytest.raises(InputError, match=r"in the subset val\n.*pass --subset"):
            score_files(tmp_path, files, **YOLO)
        sides = [tmp_path / "files" / side for side in "tp"]
        flags = ("--task", "boxes", "--box-format", "yolo", "--score-column", "last")
        document = evaluate_json(*sides, *flags, "--subset", "test")
        assert document["models"]["p"]["scores"]["coco-ap"] == 0.5
        assert score_files(tmp_path, files, subset="all", **YOLO)["coco-ar100"] == 1 / 3
        with pytest.raises(InputError, match="one of val, test"):
            score_files(tmp_path, files, subset="train", **YOLO)

    def test_a_val_that_is_absent_is_named(self, tmp_path):
        ours = score_files(tmp_path, self.files("val: elsewhere/images", "{part}/{role}"), **YOLO)
        assert "val: elsewhere/images, which is not among its files" in ours.warnings

    def test_the_plots_of_a_run_are_no_background_images(self, tmp_path):
        files = {"t/labels/a.txt": f"0 {NEAR_LINE}", "t/labels.jpg": picture()}
        ours = score_files(tmp_path, files | {"p/a.txt": f"0 {NEAR_LINE} 1"}, **YOLO)
        assert (ours["coco-ap"], ours.warnings) == (1, "")

    def test_an_ordinary_run_brings_no_warning(self, tmp_path):
        files = {
            "t/data.yaml": "val: images\nnames: [boat]",
            "p/args.yaml": "name: val\nnms: false",
        }
        files |= {"p/model.yaml": "nc: 80\nhead:\n  names: 3", "p/val_batch0_pred.jpg": picture()}
        for name in ("planes/a", "planes/b", "c"):
            files |= {f"t/labels/{name}.txt": f"0 {NEAR_LINE}", f"t/images/{name}.jpg": picture()}
            files[f"p/labels/{name}.txt"] = f"0 {NEAR_LINE} 0.9"
        ours = score_files(tmp_path, files, **YOLO)
        assert (ours["coco-ap"], ours.details["ties"]["detections"], ours.warnings) == (1, 3, "")

    def test_label_studio_s_export(self, tmp_path):
        files = {
            "t/classes.txt": "boat\n",
            "t/notes.json": {"categories": [{"id": 0, "name": "boat"}], "info": {"year": 2025}},
            "t/labels/61a4c8f2-dock.txt": f"0 {NEAR_LINE}",
            "p/dock.txt": f"0 {NEAR_LINE} 1",
        }
        assert score_files(tmp_path, files, **YOLO).per_class("coco-ap") == {"boat": 1}

    def test_a_repeated_line_is_one_object(self, tmp_path):
        files = {"t/a.txt": f"0 {NEAR_LINE}\n0 .2 .2 .2 .2\n", "p/a.txt": f"0 {NEAR_LINE} 1"}
        ours = score_files(tmp_path, files, **YOLO)
        assert ours["ultralytics-8.4-ap"] == pytest.approx(0.995)
        assert "a.txt, line 2" in ours.warnings

    def test_labels_that_ultralytics_takes_for_corrupt_are_named(self, tmp_path):
        files = {"t/a.txt": "0 1.2 0.5 0.2 0.2", "p/a.txt": f"0 {NEAR_LINE} 1"}
        assert "leaves out their images" in score_files(tmp_path, files, **YOLO).warnings


class TestLongLines:
    triangle = "0.1 0.1 0.3 0.1 0.2 0.3"
    oblong = "0.1 0.2 0.5 0.2 0.5 0.6 0.1 0.6"

    def test_polygons_give_the_boxes_around_them(self, tmp_path):
        files = {"t/a.txt": f"0 {FAR_LINE}\n0 {self.triangle}\n"}
        files["p/a.txt"] = f"0 {NEAR_LINE} 0.9\n0 0.6 0.6 0.8 0.6 0.8 0.8 0.7 0.75 0.8"
        assert score_files(tmp_path, files)["coco-ap"] == 1
        files["p/a.txt"] = f"0 0.9 {FAR_LINE}\n0 0.8 {self.triangle}"
        assert score_files(tmp_path, files, score_column="second")["coco-ap"] == 1

    def test_polygons_are_masks_at_the_size_that_either_side_gives(self, tmp_path):
        truth = {"t/labels/a.txt": f"0 {self.oblong}"}
        half = rle(block(20, 10, 60, 30, (50, 200)))
        results = {"p.json": [validated("a.png", 1, [20, 10, 40, 20]) | {"segmentation": half}]}
        for files in (truth, truth | {"t/images/a.png": picture(200, 50, "PNG")}):
            ours = score_files(tmp_path, files | results, "t", "p.json", "instances")
            assert (ours["object-iou"], ours["coco-ap-medium"]) == (0.5, pytest.approx(0.1))

    def test_predicted_polygons_against_coco(self, tmp_path):
        truth = named_coco({"a.jpg": [(1, [10, 20, 40, 20])]}, {1: "boat"})
        truth["annotations"][0]["segmentation"] = rle(block(10, 20, 50, 40))
        files = {"t.json": truth, "p/a.txt": f"0 {self.oblong} 0.9"}
        assert score_files(tmp_path, files, "t.json", "p", "instances")["object-iou"] == 0.5

    def test_unknown_sizes_get_a_remedy_that_works(self, tmp_path):
        files = {"t/a.txt": f"0 {self.oblong}", "p/a.txt": f"0 {self.oblong} 0.9"}
        with pytest.raises(InputError, match=r"size of a is unknown\n.*--image-sizes"):
            score_files(tmp_path, files, task="instances")
        assert score_files(tmp_path, files, task="instances", image_sizes=(50, 50))["pq"] == 1

    def test_boxes_are_no_masks(self, tmp_path):
        files = {"t/a.txt": f"0 {self.oblong}\n0 {FAR_LINE}", "p/a.txt": f"0 {NEAR_LINE} 1"}
        with pytest.raises(InputError, match="line 2: is a box among polygons"):
            score_files(tmp_path, files, task="instances")
        with pytest.raises(InputError, match="p: holds boxes, but the task scores masks"):
            score_files(tmp_path, files | {"t/a.txt": f"0 {self.oblong}"}, task="instances")

    def test_rotated_boxes_are_named(self, tmp_path):
        files = {"t/a.txt": "0 0.2 0.1 0.3 0.2 0.2 0.3 0.1 0.2", "p/a.txt": f"0 {NEAR_LINE} 1"}
        ours = score_files(tmp_path, files, **YOLO)
        assert (ours["coco-ap"], "as rotated boxes do" in ours.warnings) == (1, True)

    def test_keypoints_are_no_polygon(self, tmp_path):
        truth = {"t/a.txt": f"0 {NEAR_LINE} 0.15 0.15 2 0.25 0.2 1\n0 {FAR_LINE} 0.7 0.7 2 0 0 0"}
        points = "0.15 0.15 0.99 0.25 0.2 0.4"
        files = truth | {"p/a.txt": f"0 {NEAR_LINE} {points} 0.9\n0 {FAR_LINE} {points} 0.8"}
        with pytest.raises(InputError, match=r"detection\.kpt_shape"):
            score_files(tmp_path, files)
        assert score_files(tmp_path, files, kpt_shape=(2, 3))["coco-ap"] == 1
        described = files | {"t/data.yaml": "names: [boat]\nkpt_shape: [2, 3]"}
        with pytest.raises(InputError, match="like the truth's, keypoints"):
            score_files(tmp_path, described)
        plain = files | {"t/data.yaml": "names: [boat]", "t/a.txt": f"0 {NEAR_LINE}"}
        assert "though all have 10 numbers" in score_files(tmp_path, plain).warnings
        boxes = described | {"p/a.txt": f"0 {NEAR_LINE} 0.9\n0 {FAR_LINE} 0.8"}
        assert score_files(tmp_path, boxes, **YOLO)["coco-ap"] == 1

    def test_the_id_of_a_track_is_no_coordinate(self, tmp_path):
        files = {"t/a.txt": f"0 {NEAR_LINE}", "p/a.txt": f"0 {NEAR_LINE} 0.4 1\n0 {FAR_LINE} 0.9 2"}
        assert score_files(tmp_path, files, box_format="yolo")["coco-ap"] == 0.5


def test_a_stored_dataset_is_read_as_before(tmp_path):
    files = {"t/labels/a.txt": f"0 {TestLongLines.oblong}", "t/images/a.jpg": picture()}
    folder = write(tmp_path / "files", files | {"p/a.txt": f"0 {TestLongLines.triangle} 1"})
    first, second = (
        Outcome(folder / "t", folder / "p", "instances", out=tmp_path / "out") for _ in range(2)
    )
    assert first.model == second.model
    assert first["object-iou"] == pytest.approx(50 / 1750, abs=0.003)
