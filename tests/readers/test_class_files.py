"""Class files as each tool writes them, judged by the score that the tool's meaning gives."""

import json
import shlex
from contextlib import suppress

import numpy as np
import pytest

from ioulab.errors import InputError
from ioulab.readers.classes import read_class_table
from tests.readers.damage import corruptions, truncations
from tests.readers.support import command, evaluated, picture_bytes, refusal, saved
from tests.support import write_masks

CVAT = "# label:color_rgb:parts:actions\nApple:200,30,30::\nbackground:0,0,0::\nPlum:9,9,200:pit:\n"
NNUNET = json.dumps(
    {
        "channel_names": {"0": "T1"},
        "labels": {"background": 0, "whole": [1, 2, 3], "core": [2, 3], "tip": 3, "ignore": 4},
        "regions_class_order": [1, 2, 3],
    }
)
LABELME = "__ignore__\n_background_\ncat\ndog\n"
SEMANTIC_KITTI = """\
labels: {0: unlabeled, 1: outlier, 10: car, 13: bus, 20: other-vehicle, 252: moving-car}
learning_map: {0: 0, 1: 0, 10: 1, 13: 2, 20: 2, 252: 1}
learning_map_inv: {0: 0, 1: 10, 2: 20}
learning_ignore: {0: True, 1: False, 2: False}
"""
CITYSCAPES = """\
name,id,trainId,category,ignoreInEval,color
unlabeled,0,255,void,True,"(0, 0, 0)"
ego vehicle,1,255,void,True,"(0, 0, 0)"
car,5,2,vehicle,False,"(0, 0, 142)"
road,7,0,flat,False,"(128, 64, 128)"
sidewalk,8,1,flat,False,"(244, 35, 232)"
"""
ITK_SNAP = """\
################################################
# ITK-SnAP Label Description File
# IDX   -R-  -G-  -B-  -A--  VIS MSH  LABEL
################################################
    0     0    0    0        0  0  0    "Clear Label"
    5   255    0    0      0.5  1  1    "left kidney"
"""
PBTXT = """\
# A comment with id: 9
item {
  name: "/m/01"
  id: 1
  display_name: "person"
  keypoints { id: 0 label: "nose" }
}
item { id: 3 name: 'car' }
"""
ROBOFLOW = json.dumps(
    {
        "categories": [
            {"id": 0, "name": "crack", "supercategory": "none"},
            {"id": 1, "name": "crack", "supercategory": "crack"},
        ]
    }
)


def file_of(tmp_path, name, text):
    return str(saved(tmp_path / name, text.encode()))


def scored(tmp_path, name, text, truth, prediction, **settings):
    """The class names, the scores and the warnings for one row of pixels."""
    sides = (np.array([side], np.int32) for side in (truth, prediction))
    document, model = evaluated(*sides, classes=file_of(tmp_path, name, text), **settings)
    return document["classes"]["names"], model["scores"], " ".join(document["warnings"])


@pytest.mark.parametrize("background", ["background", "everything else"])
def test_the_background_need_not_be_first(tmp_path, background):
    apple, black, plum = (200, 30, 30), (0, 0, 0), (9, 9, 200)
    for side, row in (("gt", [apple, apple, black, plum]), ("p", [apple, black, black, plum])):
        saved(tmp_path / side / "a.png", picture_bytes(np.array([row], np.uint8)))
    classes = file_of(tmp_path, "labelmap.txt", CVAT.replace("background", background))
    _, model = evaluated(tmp_path / "gt", tmp_path / "p", classes=classes)
    assert model["scores"]["foreground-dataset"] == (1 / 2 + 1) / 2


def test_a_background_is_known_by_name_in_any_list(tmp_path):
    _, scores, _ = scored(tmp_path, "a.txt", "cat\nBackground\n", [0, 0, 1, 1, 1], [0, 1, 1, 1, 1])
    assert scores["foreground-dataset"] == 1 / 2


def test_nnunet_regions_and_ignore_label(tmp_path):
    names, scores, _ = scored(tmp_path, "dataset.json", NNUNET, [0, 1, 2, 3, 4], [0, 2, 2, 3, 3])
    assert names == ["background", "label 1", "label 2", "tip"]
    assert scores["regions"] == pytest.approx((1 + 2 / 3 + 1) / 3)


def test_nnunet_ignore_label_without_regions(tmp_path):
    text = '{"labels": {"background": 0, "liver": 1, "ignore": 2}}'
    names, scores, _ = scored(tmp_path, "dataset.json", text, [0, 1, 2], [0, 1, 1])
    assert (names, scores["dataset"]) == (["background", "liver"], 1)


def test_labelme_counts_from_minus_one(tmp_path):
    names, scores, _ = scored(tmp_path, "labels.txt", LABELME, [0, 1, 2, 255, -1], [0, 1, 0, 1, 1])
    assert names == ["_background_", "cat", "dog"]
    assert scores["foreground-dataset"] == (1 + 0) / 2


def test_semantic_kitti_merges_and_ignores(tmp_path):
    truth = [0, 1, 10, 252, 13]
    names, scores, _ = scored(tmp_path, "a.yaml", SEMANTIC_KITTI, truth, [10, 10, 252, 10, 20])
    assert (names, scores["dataset"]) == (["car", "other-vehicle"], 1)
    learnt = [2, 2, 1, 1, 2]
    _, scores, _ = scored(
        tmp_path, "a.yaml", SEMANTIC_KITTI, truth, learnt, prediction_map="reduce-zero"
    )
    assert scores["dataset"] == 1


def test_a_table_like_cityscapes_has_void_rows_train_ids_and_categories(tmp_path):
    names, scores, _ = scored(
        tmp_path, "a.csv", CITYSCAPES, [0, 1, 5, 7, 8], [2, 2, 2, 0, 0], prediction_map="train-ids"
    )
    assert names == ["road", "sidewalk", "car"]
    assert (scores["dataset"], scores["cityscapes-category"]) == ((1 / 2 + 0 + 1) / 3, 1)


def test_roboflows_parent_category_is_the_background(tmp_path):
    names, scores, _ = scored(tmp_path, "coco.json", ROBOFLOW, [0, 0, 1], [0, 1, 1])
    assert (names, scores["dataset"]) == (["background", "crack"], 1 / 2)


LAYOUTS = [
    ("a.txt", ITK_SNAP, {0: "Clear Label", 5: "left kidney"}, []),
    (
        "a.ctbl",
        "# Color table\n0 air 0 0 0 0\n4 liver 221 130 101 255\n",
        {0: "air", 4: "liver"},
        [],
    ),
    (
        "a.txt",
        "#No. Label Name: R G B A\n2 Left 9 9 9 0\n3 Right 9 9 9 0",
        {2: "Left", 3: "Right"},
        [],
    ),
    ("a.clr", "1 0 0 255 255 open water\n2 0 99 0 255 wood\n", {1: "open water", 2: "wood"}, []),
    ("a.csv", "LabelValue,Name,Color_R,Color_G,Color_B\n4,liver,1,2,3\n", {4: "liver"}, []),
    ("a.pbtxt", PBTXT, {1: "person", 3: "car"}, []),
    (
        "labelmap.txt",
        "# label:color_rgb:parts:actions\ncat:::\ndog::tail:\n",
        {0: "cat", 1: "dog"},
        [],
    ),
    ("labelmap.txt", "a:0,0,0::\nb:1,1,1::\nignored:224,224,192::\n", {0: "a", 1: "b"}, [2, 255]),
    ("a.txt", "1 zone 1 255 0 0\n2 zone 2 0 255 0\n", {1: "zone 1", 2: "zone 2"}, []),
    ("a.csv", "0,text\n1,title\n2,figure\n", {0: "text", 1: "title", 2: "figure"}, []),
    ("a.txt", "name\ntitle\ntext\n", {0: "title", 1: "text"}, []),
    ("obj.names", "30 km/h\n50 km/h\n", {0: "30 km/h", 1: "50 km/h"}, []),
    ("obj.names", "1\n2\n", {0: "1", 1: "2"}, []),
    ("a.csv", "name,trainId\nx,255\na,0\ny,255\nb,1\n", {0: "a", 1: "b"}, [255, 255]),
    ("a.csv", "name,trainId\na,0\nb,128\nc,255\n", {0: "a", 128: "b", 255: "c"}, []),
    ("data.yaml", "train: images\nnc: 2\n", {0: "0", 1: "1"}, []),
    ("a.json", '{"label2id": {"7": 0, "9": 1}}', {0: "7", 1: "9"}, []),
    ("a.json", '{"id2label": {"0": "a"}, "semantic_loss_ignore_index": 255}', {0: "a"}, [255]),
    (
        "config.json",
        '{"labels": [{"name": "a", "evaluate": false}, {"name": "b", "evaluate": true}]}',
        {1: "b"},
        [0],
    ),
    ("a.txt", "cafe\u0301\ntraffic\u00a0 light\u200b\n", {0: "café", 1: "traffic light"}, []),
]


@pytest.mark.parametrize(("name", "text", "classes", "void"), LAYOUTS, ids=range(len(LAYOUTS)))
def test_the_values_that_each_format_gives(tmp_path, name, text, classes, void):
    table = read_class_table(file_of(tmp_path, name, text))
    assert dict(zip(table.ids or range(len(table.names)), table.names, strict=True)) == classes
    assert list(table.void_ids) == void


def test_colours_beside_the_names_and_in_opencvs_order(tmp_path):
    text = json.dumps(
        {
            "label_map": {"0": "cat", "1": "rest"},
            "segmentation_colors": [[1, 2, 3], [4, 5, 6]],
            "background_label": "1",
        }
    )
    table = read_class_table(file_of(tmp_path, "dataset_meta.json", text))
    assert (table.colours, table.background) == ([(1, 2, 3), (4, 5, 6)], "rest")
    assert read_class_table(file_of(tmp_path, "a.csv", "name,BGR\na,1 2 3\n")).colours == [
        (3, 2, 1)
    ]


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("a.csv", "name,DN\na,1\nb,0\n", "the order of its rows, not from DN"),
        ("a.csv", "id,name,pixel value\n0,a,1\n1,b,0\n", "from id, not from pixel value"),
        ("a.csv", "id,name,weight\n0,a,0.5\n1,b,2\n", "weight column"),
        ("a.csv", "id,name,trainId\n0,a,0\n1,b,1\n2,c,1\n", "scored as one class: c as b"),
        ("a.txt", "title\ntext\nfigure\n", "'title', is taken as a heading"),
        ("a.txt", "a\n\nb\nc\n", "Line 2 of"),
        ("a.json", '{"classes": ["a", "b"], "ignore_index": 0}', "add --ignore 0"),
        ("a.json", '{"classes": ["a", "b"], "reduce_zero_label": true}', "sets reduce_zero_label"),
    ],
)
def test_what_bears_on_the_score_and_is_not_used_is_mentioned(tmp_path, name, text, warning):
    assert warning in scored(tmp_path, name, text, [0, 1], [0, 1])[2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data.yaml", "nc: 3\nnames: [a, b]\n", "nc: is 3, but names lists 2"),
        ("data.yaml", "names:\n  0: a\n  0: b\n", "the key '0' is repeated"),
        ("a.json", '{"labels": {"a": 1, "a": 2}}', "the key 'a' is repeated"),
        ("a.json", '{"labels": {"background": 0, "a": [1, "x"]}}', "labels.a: 'x' is not"),
        ("a.json", '[{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]', "entry 2: repeats the id"),
        ("labelmap.txt", "a:1,2,3::\nb:1,2::\n", "line 2: is not like the other lines"),
        ("a.csv", "id,name,ignore\n0,a,maybe\n", "neither true nor false"),
        ("a.csv", "id,name,ignore\n0,a,yes\n", "marks every class as ignored"),
    ],
)
def test_faults_are_named(tmp_path, name, text, message):
    assert message in refusal(read_class_table, file_of(tmp_path, name, text))


def labelme_export(folder, **names_by_image):
    for image, names in names_by_image.items():
        write_masks(folder / image, {"label": list(range(len(names)))})
        saved(folder / image / "label_names.txt", "\n".join(names).encode())
    return folder


@pytest.mark.parametrize("options", [{}, {"suffix": "label"}])
def test_labelme_folders_that_number_their_classes_apart_are_refused(tmp_path, options):
    truth = labelme_export(tmp_path / "gt", a=["_background_", "cat"], b=["_background_", "dog"])
    prediction = write_masks(tmp_path / "p", {"a": [0, 1], "b": [0, 2]})
    truth = {"path": truth, **options}
    message = refusal(evaluated, truth, prediction, classes=3)
    assert "b/label_names.txt: says that 1 is dog" in message and "labelme2voc" in message
    assert evaluated(truth, prediction, binary=True)[1]["scores"]["dataset"] == 1


def test_labelme_folders_in_another_order_than_the_classes_can_be_mapped(tmp_path):
    truth = labelme_export(tmp_path / "gt", a=["_background_", "dog", "cat"])
    prediction = write_masks(tmp_path / "p", {"a": [0, 2, 1]})
    classes = file_of(tmp_path, "labels.txt", LABELME)
    arguments = ("evaluate", truth, prediction, "--classes", classes, "--truth-suffix", "label")
    _, error = command(*arguments)
    remedy = shlex.split(error[error.index("--truth-map") :].removesuffix("."))
    output, _ = command(*arguments, *remedy, "--json")
    assert json.loads(output)["models"]["p"]["scores"]["dataset"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labelmap.txt", CVAT),
        ("dataset.json", NNUNET),
        ("labels.txt", LABELME),
        ("a.yaml", SEMANTIC_KITTI),
        ("a.csv", CITYSCAPES),
        ("a.txt", ITK_SNAP),
        ("a.pbtxt", PBTXT),
        ("coco.json", ROBOFLOW),
        ("a.yaml", "nc: 2\nnames: [a, b]\npalette: [[1, 2, 3], [4, 5, 6]]\nignore_index: 9\n"),
    ],
    ids=range(9),
)
def test_damaged_class_files_never_crash(tmp_path, name, text):
    pieces = [bytes([c]) for c in b"\"',;\t\n[]{}:#-09e&*?! "] + [b"[]", b"{}", "²".encode()]
    cases, tables = [*truncations(text.encode()), *corruptions(text.encode(), pieces)], []
    for damaged in cases:
        with suppress(InputError):
            tables.append(read_class_table(str(saved(tmp_path / name, damaged))))
    assert 0 < len(tables) < len(cases)
    assert all(all(t.names) and len(t.ids or t.names) == len(t.names) for t in tables)
