"""Files as people save them are read, and faulty ones are refused by name."""

import json
import zipfile

import numpy as np
import pytest
from PIL import Image

import ioulab
from ioulab.errors import InputError
from tests.detection.scenes import (
    TWELVE,
    B,
    Outcome,
    one_image,
    random_scene,
    result,
    rle,
    score_coco,
    score_text,
    voc,
    write,
    write_panoptic,
)
from tests.support import write_masks

CAT = {"a.txt": "cat 10 10 30 50\n"}
HALF_A_CAT = {"a.txt": "cat 0.9 10 10 30 30\n"}


@pytest.mark.parametrize(
    "content",
    [
        "cat .9 10 10 30 30",
        "\ufeffcat\t0.9\t10\t10\t30\t30\r\n\r\n",
        "cat 0.9 10 10 30 30\n".encode("utf-16"),
        "# made by a detector\nclass score x1 y1 x2 y2\n  Cat  9e-1  10.0  10  30  30  \n",
        "cat,0.9,10,10,30,30\n",
        "cat, 0.9, 10, 10, 30, 30\n",
        '"cat";0,9;10,0;10;30;30;\n',
        "cat 0,9 10,0 10,0 30,0 30,0\n",
    ],
)
def test_text_as_people_save_it(content, tmp_path):
    assert score_text(tmp_path, CAT, {"a.txt": content})["object-iou"] == 0.5


def test_classes_of_several_words_and_difficult_objects(tmp_path):
    truth = {"a.txt": "traffic light 0 0 9 9\ntraffic light 20 20 29 29 difficult\n"}
    ours = score_text(tmp_path, truth, {"a.txt": "traffic light 1 0 0 9 9\n"})
    assert (ours.per_class("voc2012-ap"), ours["object-iou"]) == ({"traffic light": 1}, 0.5)


@pytest.mark.parametrize(
    ("box_format", "truth", "prediction"),
    [
        ("xywh", "10 10 20 40", "10 10 20 20"),
        ("cxcywh", "20 30 20 40", "20 20 20 20"),
        ("yolo", "0.25 0.5 0.25 0.5", "0.25 0.375 0.25 0.25"),
    ],
)
def test_each_box_format(box_format, truth, prediction, tmp_path):
    ours = score_text(tmp_path, {"a.txt": f"0 {truth}"}, {"a.txt": f"0 1 {prediction}"}, box_format)
    assert ours["object-iou"] == 0.5


@pytest.mark.parametrize(
    ("prediction", "box_format", "message"),
    [
        ("cat 0.9 10 10 30 30", None, "does not say what its four numbers are"),
        ("cat 0.9 10 10 5 30", "xyxy", "a.txt, line 1: has a negative width"),
        ("cat 0.9 10 10 30 30", "yolo", "has boxes in pixels"),
        (
            "cat 0.9 0.2 0.2 0.3 0.3",
            "xyxy",
            "in fractions of the image, and the other side in pixels",
        ),
        ("cat 0.9 10 10 30 30\ncat 10 10 30 30", "xyxy", "line 2: has no score"),
        ("\ncat 0.9 10 nan 30 30", "xyxy", "line 2: is not a box"),
        ("cat nan 10 10 30 30", "xyxy", "line 1: is not a box"),
        ("cat 0.9x 10 10 30 30", "xyxy", "line 1: is not a box"),
        ("cat 0.9 10 10 1e200 30", "xyxy", "beyond"),
        ("cat 10 10 30 30 0.9", "xyxy", "--score-column"),
        ("Traceback, and no boxes", "xyxy", "is not a box"),
        ("7 0.9 10 10 30 30", "xyxy", "--classes"),
    ],
)
def test_faulty_text_is_refused(prediction, box_format, message, tmp_path):
    with pytest.raises(InputError, match=message):
        score_text(tmp_path, CAT, {"a.txt": prediction}, box_format, {"truth_box_format": "xyxy"})


def test_the_faults_of_both_sides_come_at_once_but_not_without_end(tmp_path):
    with pytest.raises(InputError) as raised:
        score_text(tmp_path, HALF_A_CAT, {"a.txt": "cat 1 2\n" * 5000})
    assert "give the truth first" in str(raised.value)
    assert "5,000 in all" in str(raised.value)
    assert len(str(raised.value).splitlines()) < 12


def test_corners_that_are_read_as_sizes_bring_a_warning(tmp_path):
    lines = {"a.txt": "".join(f"cat {x} {x} {x + 9} {x + 9}\n" for x in range(30))}
    assert "as in xyxy" in score_text(tmp_path, lines, lines, "xywh").warnings


def test_images_without_a_file_have_no_detections_unless_skipped(tmp_path):
    truth, prediction = CAT | {"b.txt": CAT["a.txt"]}, HALF_A_CAT | {"c.txt": HALF_A_CAT["a.txt"]}
    ours = score_text(tmp_path, truth, prediction)
    assert (ours["object-iou"], ours.model["missing"]) == (0.25, 1)
    assert "no detections: b." in ours.warnings
    assert "left out: c." in ours.warnings
    assert score_text(tmp_path, truth, prediction, missing="skip")["object-iou"] == 0.5


def test_two_single_files_pair_whatever_their_names(tmp_path):
    files = write(tmp_path / "gt.txt", CAT["a.txt"]), write(tmp_path / "x.txt", HALF_A_CAT["a.txt"])
    assert Outcome(*files, detection={"box_format": "xyxy"})["object-iou"] == 0.5


class TestClasses:
    truth = ("cat 0 0 9 9", "dog 20 0 29 9", "DontCare 40 0 49 9")
    prediction = ("cat 1 0 0 9 9", "cat 0.5 20 0 29 9", "fox 1 60 0 69 9")

    def score(self, folder, **settings):
        sides = ({"a.txt": "\n".join(lines)} for lines in (self.truth, self.prediction))
        return score_text(folder, *sides, **settings)

    def test_a_class_that_the_truth_lacks_is_left_out_until_it_is_declared(self, tmp_path):
        ours = self.score(tmp_path, ignore="DontCare")
        assert (ours["coco-ap"], ours["pooled-iou"]) == (0.5, 1 / 3)
        assert "left out: fox" in ours.warnings
        ours = self.score(tmp_path, ignore="DontCare", classes=["cat", "dog", "fox"])
        assert (ours["coco-ap"], ours["pooled-iou"]) == (0.5, 1 / 4)

    def test_an_undeclared_class_is_refused(self, tmp_path):
        with pytest.raises(InputError, match="not among cat, dog: DontCare"):
            self.score(tmp_path, classes=["cat", "dog"])

    def test_exclude_binary_and_maps(self, tmp_path):
        assert self.score(tmp_path, exclude=["dog", "DontCare"])["coco-ap"] == 1
        assert self.score(tmp_path, binary=True)["object-iou"] == 2 / 3
        merged = self.score(tmp_path, truth_map={"dog": "cat", "DontCare": None})
        assert merged.per_class("coco-ap") == {"cat": 1}

    def test_ignoring_a_class_does_not_renumber_the_others(self, tmp_path):
        truth = one_image(B, {"category_id": 5}, categories=(2, 5))
        for results, settings in (
            ([result(category_id=2), result(category_id=5)], {}),
            ([result(category_id=0), result(category_id=1)], {"prediction_map": "train-ids"}),
        ):
            ours = score_coco(tmp_path, truth, results, ignore="class 2", **settings)
            assert ours.per_class("coco-ap") == {"class 2": None, "class 5": 1}

    def test_the_void_ids_of_a_preset_do_not_touch_a_file_with_its_own_numbers(self, tmp_path):
        ours = score_coco(tmp_path, one_image(B), [result()], classes="cityscapes")
        assert ours["coco-ap"] == 1

    def test_a_preset_that_starts_with_the_background_does_not_shift_the_classes(self, tmp_path):
        with pytest.raises(InputError, match="class 0, which is the background"):
            score_text(tmp_path, CAT, {"a.txt": "0 1 0 0 9 9\n7 1 10 10 30 50"}, classes="voc")


class TestYolo:
    truth = "1 0.25 0.5 0.25 0.5\n"

    @pytest.mark.parametrize("line", ["1 0.95 0.25 0.375 0.25 0.25", "1 0.25 0.375 0.25 0.25 0.95"])
    def test_the_score_may_be_second_or_last(self, line, tmp_path):
        ours = score_text(tmp_path, {"a.txt": self.truth}, {"a.txt": line}, "yolo")
        assert ours["object-iou"] == 0.5

    def test_where_both_fit_it_is_asked_for(self, tmp_path):
        sides = {"a.txt": self.truth}, {"a.txt": "1 0.25 0.5 0.25 0.5 0.3"}
        with pytest.raises(InputError, match="--score-column"):
            score_text(tmp_path, *sides, "yolo")
        assert score_text(tmp_path, *sides, "yolo", {"score_column": "last"})["coco-ap"] == 1

    def test_without_sizes_the_figures_that_need_pixels_are_withheld(self, tmp_path):
        sides = {"a.txt": self.truth}, {"a.txt": self.truth}
        ours = score_text(tmp_path, *sides, "yolo")
        assert (ours["coco-ap"], ours["voc2012-ap"], ours["coco-ap-small"]) == (1, None, None)
        assert "--image-sizes" in ours.model["not_applicable"]["voc2012-ap"]
        assert score_text(tmp_path, *sides, "yolo", {"image_sizes": (40, 40)})["coco-ap-small"] == 1

    def test_a_dataset_folder_gives_names_format_and_sizes(self, tmp_path):
        files = {"data.yaml": "names: [dog, cat]\n", "labels/val/a.txt": self.truth}
        truth = write(tmp_path / "set", files | {"val.txt": "images/val/a.jpg\n"})
        (truth / "images/val").mkdir(parents=True)
        turned = Image.Exif()
        turned[0x0112] = 6
        Image.new("L", (100, 200)).save(truth / "images/val/a.jpg", exif=turned)
        prediction = write(tmp_path / "p", {"a.txt": "cat 1 25 25 75 75"})
        ours = Outcome(truth, prediction, detection={"box_format": "xyxy"})
        assert ours.per_class("coco-ap") == {"dog": None, "cat": 1}

    def test_unknown_sizes_are_asked_for_when_the_other_side_is_in_pixels(self, tmp_path):
        sides = {"a.txt": self.truth}, {"a.txt": "1 1 25 25 75 75"}
        with pytest.raises(InputError, match="the size of a is unknown"):
            score_text(tmp_path, *sides, "xyxy", {"truth_box_format": "yolo"})


class TestXmlAndTables:
    def score(self, folder, name, content, prediction=HALF_A_CAT):
        truth, predicted = write(folder / "t", {name: content}), write(folder / "p", prediction)
        return Outcome(truth, predicted, detection={"box_format": "xyxy"})

    def test_the_parts_of_a_voc_object_are_not_objects(self, tmp_path):
        part = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part>"
        ours = self.score(tmp_path, "a.xml", voc(("cat", (10, 10, 30.0, 50), part)))
        assert ours.per_class("object-iou") == {"cat": 0.5}

    def test_coco_results_find_numbered_files(self, tmp_path):
        truth = write(tmp_path / "t", {"000139.xml": voc(("cat", (0, 0, 10, 10), ""))})
        results = write(tmp_path / "r.json", [result(image_id=139)])
        assert Outcome(truth, results, classes=["dog", "cat"])["coco-ap"] == 1

    def test_a_table_in_pixels_with_a_crowd(self, tmp_path):
        rows = "filename;class;xmin;ymin;xmax;ymax;IsGroupOf\na.jpg;cat;10;10;30;50;0\n"
        assert self.score(tmp_path, "t.csv", rows + "a.jpg;cat;60;0;90;9;1\n")["object-iou"] == 0.5

    @pytest.mark.parametrize(
        ("name", "content", "message"),
        [
            ("a.xml", voc(("cat", (10, "ten", 30, 50), "")), "object 1: has ymin 'ten'"),
            ("a.xml", voc(("cat", (40, 10, 30, 50), "")), "object 1: has a negative width"),
            ("a.xml", voc(("cat", B, ""))[:-9], "not a readable XML file"),
            ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "declares XML entities"),
            ("a.xml", '<annotations><image id="1"/><image id="1"/></annotations>', "image 1 twice"),
            ("a.xml", "<svg/>", "neither Pascal VOC nor CVAT"),
            ("a.xml", "<annotations><track/></annotations>", "video tracks"),
            ("a.xml", '<annotations><image><box rotation="30"/></image></annotations>', "rotated"),
            ("a.csv", "ImageID,LabelName,XMin\na,cat,1\n", "no column named YMin"),
            ("a.pdf", "", "holds no annotations"),
        ],
    )
    def test_faults_are_refused(self, name, content, message, tmp_path):
        with pytest.raises(InputError, match=message):
            self.score(tmp_path, name, content)

    def test_two_kinds_of_annotation_in_one_folder_are_asked_about(self, tmp_path):
        truth = write(tmp_path / "t", CAT | {"a.xml": voc(("cat", (10, 10, 30, 30), ""))})
        predicted, settings = write(tmp_path / "p", HALF_A_CAT), {"box_format": "xyxy"}
        with pytest.raises(InputError, match="several sets of annotations"):
            Outcome(truth, predicted, detection=settings)
        chosen = {"path": truth, "suffix": ".xml"}
        assert Outcome(chosen, predicted, detection=settings)["object-iou"] == 1


class TestCoco:
    def test_a_long_list_is_read_whole_whatever_its_entries_hold(self, tmp_path):
        truth, results = random_scene(0)
        expected = score_coco(tmp_path, truth, results).scores
        for extra in ("x" * 30_000, "}, {" * 7_000, [{"a": 1}] * 3_000):
            padded = json.dumps([found | {"extra": extra} for found in results], indent=1)
            assert score_coco(tmp_path, truth, padded).scores == expected

    def test_a_byte_order_mark_and_an_archive(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
            archive.writestr("results.json", json.dumps([result(category_id=1.0)]).encode("utf-16"))
        truth = write(tmp_path / "t.json", json.dumps(one_image(B)).encode("utf-8-sig"))
        assert Outcome(truth, tmp_path / "r.zip")["coco-ap"] == 1

    def test_a_whole_document_of_predictions_pairs_by_file_and_class_names(self, tmp_path):
        truth, other = one_image(B), one_image({"score": 1}, categories=(4,), image_id=9)
        truth["images"][0]["file_name"], other["images"][0]["file_name"] = "val/a.jpg", "a.png"
        other["categories"][0]["name"] = "class 1"
        assert score_coco(tmp_path, truth, other)["coco-ap"] == 1

    def test_run_lengths_as_a_list_or_as_text(self, tmp_path):
        mask = np.zeros((100, 100))
        mask[10:30, 0] = 1
        truth = one_image({"segmentation": {"size": [100, 100], "counts": [10, 10, 9980]}})
        ours = score_coco(tmp_path, truth, [result(segmentation=rle(mask))], "instances")
        assert ours["object-iou"] == 0.5

    @pytest.mark.parametrize(
        ("results", "message"),
        [
            ([result(), result([0, 0, 10])], r"entry 2 \(image 1\): has a bbox of 3 numbers"),
            ([result([5, 5, -1, 2])], "negative width"),
            ([result(score=float("nan"))], "holds NaN"),
            ([result(), {"image_id": 1, "category_id": 1, "bbox": B}], "entry 2.*has no score"),
            ([{"image_id": 1, "bbox": B}], "has no category_id"),
            ([result(None)], "neither a bbox nor a segmentation"),
            ([result(score="high")], r"\$\[0\].score"),
            ({"predictions": []}, "is not COCO's JSON"),
            ('[{"image_id": 1', "not a readable JSON file"),
            ("", "is empty"),
        ],
    )
    def test_faulty_results_are_refused(self, results, message, tmp_path):
        with pytest.raises(InputError, match=message):
            score_coco(tmp_path, one_image(B), results)

    @pytest.mark.parametrize(
        ("segmentation", "message"),
        [
            (None, "--task boxes"),
            (rle(np.ones((50, 100))), "has size 50 × 100, but its truth has 100 × 100"),
            ({"size": [100, 100], "counts": "52"}, "do not add up"),
            ({"size": [100, 100], "counts": [5, 2]}, "do not add up"),
            ([[0, 0, 1e9, 0, 5, 5]], "far beyond its image"),
            ([[0, 0, 9, 0, 5, 5, 1]], "odd count"),
        ],
    )
    def test_faulty_masks_are_refused(self, segmentation, message, tmp_path):
        truth = one_image({"segmentation": [[0, 0, 9, 0, 9, 9]]})
        with pytest.raises(InputError, match=message):
            score_coco(tmp_path, truth, [result(segmentation=segmentation)], "instances")

    @pytest.mark.parametrize(
        ("truth", "message"),
        [
            ([result()], "give the annotations first"),
            (one_image({"image_id": 4}), "annotates images that it does not list: 4"),
            (one_image({"category_id": 4}), "uses categories that it does not list: 4"),
            (one_image(B, categories=(1, 1)), "repeats category ids: 1"),
        ],
    )
    def test_faulty_truths_are_refused(self, truth, message, tmp_path):
        with pytest.raises(InputError, match=message):
            score_coco(tmp_path, truth, [result()])


class TestIdMaps:
    def score(self, folder, truth, prediction, task="panoptic", **settings):
        sides = write_masks(folder / "t", truth), write_masks(folder / "p", prediction)
        return Outcome(*sides, task, **settings)

    def test_ids_need_not_agree_and_0_is_background_not_void(self, tmp_path):
        sides = {"a": [1, 1, 1, 0, 2, 0]}, {"a": [9, 9, 9, 9, 0, 4]}
        ours = self.score(tmp_path, *sides)
        assert (ours["sq"], ours["rq"], ours["pooled-iou"]) == (0.75, 0.5, 0.5)
        assert self.score(tmp_path, *sides, ignore=0)["pq"] == pytest.approx(1 / 1.5)

    def test_cityscapes_ids_hold_classes_stuff_crowds_and_void(self, tmp_path):
        truth = {"a": [7, 7, 7, 26001, 26001, 26002, 26, 26, 4, 4]}
        prediction = {"a": [7, 7, 0, 26000, 26000, 0, 26005, 26005, 24000, 24000]}
        settings = {"classes": "cityscapes", "detection": {"id_divisor": 1000}}
        ours = self.score(tmp_path, truth, prediction, **settings)
        scored = {name: pq for name, pq in ours.per_class("pq").items() if pq is not None}
        assert scored == pytest.approx({"road": 2 / 3, "car": 1 / 1.5})
        assert (ours["pq-stuff"], ours["pq-things"]) == pytest.approx((2 / 3, 1 / 1.5))

    def test_maps_score_as_the_same_masks_in_coco_do(self, tmp_path):
        random = np.random.default_rng(0)
        ids = random.integers(0, 6, (5, 5)).repeat(20, 0).repeat(20, 1)
        found = np.roll(ids, (2, 5), (0, 1))
        truth = one_image(*({"segmentation": rle(ids == n), "area": None} for n in range(1, 6)))
        results = [result(None, segmentation=rle(found == n)) for n in range(1, 6)]
        expected = score_coco(tmp_path, truth, results, "instances", boundary=True)
        as_maps = self.score(tmp_path, {"1": ids}, {"1": found}, "instances", boundary=True)
        mixed = Outcome(tmp_path / "truth.json", tmp_path / "p", "instances", boundary=True)
        for name in (*TWELVE, "pq", "boundary-pq", "boundary-ap", "pooled-iou"):
            assert as_maps[name] == mixed[name] == expected[name]
        assert 0 < expected["coco-ap"] < 1

    def test_volumes_in_memory(self):
        truth = np.zeros((4, 5, 6), int)
        truth[:2, :2, :2], truth[2:, 2:, 2:] = 1, 2
        prediction = np.roll(truth, 1, axis=2)
        scores = ioulab.evaluate(truth, prediction, task="instances", batched=False).scores
        assert scores["prediction"]["object-iou"] == pytest.approx((1 / 3 + 3 / 5) / 2)

    def test_missing_and_misshapen_maps_are_refused(self, tmp_path):
        truth = {"a": [1, 2], "b": [1, 2]}
        with pytest.raises(InputError, match=r"b\.png: has no prediction"):
            self.score(tmp_path, truth, {"a": [1, 2]})
        assert self.score(tmp_path, truth, {"a": [1, 2]}, missing="empty")["rq"] == 2 / 3
        with pytest.raises(InputError, match="has size 1 × 3, but its truth has 1 × 2"):
            self.score(tmp_path, truth, {"b": [1, 2, 2]})

    def test_panoptic_json_must_describe_its_maps(self, tmp_path):
        ids, segments = np.array([[1, 1, 70000]]), [{"id": n, "category_id": 1} for n in (1, 70000)]
        stated = {1: (ids, [segment | {"area": 2} for segment in segments])}
        truth = write_panoptic(tmp_path / "t.json", stated, images=[{"id": 1}])
        whole = write_panoptic(tmp_path / "both/p.json", {1: (ids, segments)})
        ours = Outcome(truth, whole.parent, "panoptic")
        assert ours["pq"] == 1
        assert "segment 70000 of 1" in ours.warnings
        partial = write_panoptic(tmp_path / "q.json", {1: (ids, segments[:1])})
        with pytest.raises(InputError, match="does not list: 70000"):
            Outcome(truth, partial, "panoptic")
        with pytest.raises(InputError, match=r"names the map 1\.png, which is not there"):
            Outcome(truth, whole.rename(tmp_path / "alone.json"), "panoptic")
