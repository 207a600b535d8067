"""Damaged annotation files give a result or an `InputError`, and never anything else."""

import base64
import json
import random
import re

import numpy as np
import pytest

from ioulab.errors import InputError
from tests.detection.scenes import (
    Outcome,
    federated,
    named_coco,
    picture,
    random_scene,
    result,
    write,
    write_panoptic,
)
from tests.readers.damage import ROUNDS as FILE_ROUNDS

ROUNDS = FILE_ROUNDS // 3
TOKENS = [
    *("0", "-1", "1e308", "1e-320", "99999999999999999999", "0.5", "NaN", '"1"', '""', "null"),
    *("[]", "{}", "[[]]", "true", "", "é", "<a>", "2147483647", "\0", ",", "\n"),
]
BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
SIZE = "<size><width>50</width><height>60</height></size>"
CVAT = '<box label="cat" xtl="1" ytl="2" xbr="30" ybr="40"/>'
TEXT = "cat 0.9 1 2 30 40\ndog 0.5 3 4 20 20\n"
CVAT_OUTLINES = (
    '<annotations><image name="a.jpg" width="50" height="60">'
    '<polygon label="cat" points="1,2;30,2;9,40" group_id="1"/>'
    '<ellipse label="cat" cx="9" cy="9" rx="4" ry="3" rotation="20" group_id="1"/>'
    '<mask label="cat" rle="1, 4, 1" left="5" top="6" width="3" height="2"/></image></annotations>'
)
LABELME = json.dumps(
    {
        "shapes": [
            {"label": "cat", "points": [[1, 2], [30, 40]], "shape_type": "rectangle", "score": 1},
            {"label": "cat", "points": [[9, 9], [9, 12]], "shape_type": "circle", "score": 1},
            {"label": "__ignore__", "points": [[1, 2], [5, 2], [5, 9]], "group_id": 1},
            {"label": "cat", "points": [[1, 2], [3, 3]], "shape_type": "mask", "score": 1}
            | {"mask": base64.b64encode(picture(3, 2, "PNG")).decode()},
        ],
        "imagePath": "a.jpg",
        "imageHeight": 60,
        "imageWidth": 50,
    }
)
KITTI = "cat 0.00 0 -1.58 1 2 30 40 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59"
DONT_CARE = "DontCare -1 -1 -10 5 5 20 20 -1 -1 -1 -1000 -1000 -1000 -10"
POLYGON = "0 0.1 0.1 0.6 0.1 0.5 0.7 0.2 0.6"
ULTRALYTICS = (
    json.dumps(named_coco({"02.jpg": [(0, [1, 2, 30, 40])], "01.jpg": []}, {0: "cat", 1: "dog"})),
    json.dumps([result([1, 2, 30, 40], image_id=2, file_name="02.jpg")]),
)


def scene(masks):
    truth, results = random_scene(3, masks=masks, images=2, most=4)
    return json.dumps(federated(truth, 0)), json.dumps(results)


CASES = {
    "coco-boxes": ("boxes", "t.json", "p.json", *scene(False)),
    "coco-masks": ("instances", "t.json", "p.json", *scene(True)),
    "text": ("boxes", "t/a.txt", "p/a.txt", "cat 1 2 30 40\ndog 5 5 9 9\n", TEXT),
    "voc": (
        "boxes",
        "t/a.xml",
        "p/a.txt",
        f"<annotation>{SIZE}<object><name>cat</name>{BOX}</object></annotation>",
        TEXT,
    ),
    "cvat": (
        "boxes",
        "t/all.xml",
        "p/a.txt",
        f'<annotations><image name="a.jpg" width="50">{CVAT}</image></annotations>',
        TEXT,
    ),
    "cvat-outlines": ("instances", "t/all.xml", "p/all.xml", *[CVAT_OUTLINES] * 2),
    "labelme-boxes": ("boxes", "t/a.json", "p/a.json", *[LABELME] * 2),
    "labelme-masks": ("instances", "t/a.json", "p/a.json", *[LABELME] * 2),
    "kitti": ("boxes", "t/a.txt", "p/a.txt", KITTI + "\n" + DONT_CARE, KITTI + " 0.9"),
    "voc-results": (
        "boxes",
        "t/a.txt",
        "p/comp4_det_val_cat.txt",
        "cat 1 2 30 40",
        "a .9 1 2 30 40",
    ),
    "yolo-polygons-as-boxes": ("boxes", "t/a.txt", "p/a.txt", POLYGON, POLYGON + " 0.9"),
    "yolo-polygons": ("instances", "t/a.txt", "p/a.txt", POLYGON, POLYGON + " 0.9"),
    "ultralytics": ("boxes", "t.json", "p.json", *ULTRALYTICS),
    "table-of-sizes": (
        "boxes",
        "t.csv",
        "p.csv",
        *["file,width,height,class,name,xc,yc,w,h,difficult\na,50,60,1,cat,20,20,9,9,0\n"] * 2,
    ),
    "run-lengths": (
        "instances",
        "t.csv",
        "p.csv",
        *["id,rle,width,height,class,score\na,1 2 5 1,4,3,cat,1\na,10 3,4,3,cat,1\n"] * 2,
    ),
    "table": (
        "boxes",
        "t.csv",
        "p.csv",
        *["ImageID,LabelName,Score,XMin,XMax,YMin,YMax\na,cat,1,0.1,0.5,0.2,0.6\n"] * 2,
    ),
}


def damaged(text, generator):
    """Mostly with one value replaced, which gets further than damage to the syntax does."""
    if generator.random() < 0.2:
        start = generator.randrange(len(text))
        return text[:start] + text[start + generator.choice([1, 5, 10**6]) :]
    value = generator.choice(list(re.finditer(r'"[^"]*"(?!:)|[\d.]+|\[[^][]*\]|cat', text)))
    return text[: value.start()] + generator.choice(TOKENS) + text[value.end() :]


def fuzz(files, score):
    generator, refused = random.Random(0), 0
    for _ in range(ROUNDS):
        path = generator.choice(files)
        intact = path.read_text()
        path.write_text(damaged(intact, generator))
        try:
            scores = score().scores.values()
            assert all(value is None or 0 <= value <= 1 + 1e-12 for value in scores)
        except InputError:
            refused += 1
        path.write_text(intact)
    assert 0 < refused < ROUNDS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", CASES)
def test_damaged_annotations(case, tmp_path):
    task, truth, prediction, *texts = CASES[case]
    files = [write(tmp_path / n, text) for n, text in zip((truth, prediction), texts, strict=True)]
    sides = [tmp_path / name.partition("/")[0] for name in (truth, prediction)]
    fuzz(
        files,
        lambda: Outcome(*sides, task, detection={"box_format": "xyxy", "image_sizes": (50, 60)}),
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_descriptions_of_yolo_datasets(tmp_path):
    described = (
        'path: "."\nval: ["val.txt", "images/val"]\nnc: 1\nnames: [cat]\nkpt_shape: [1, 2]\n'
    )
    files = {"data.yaml": described, "val.txt": "./images/val/1.jpg\n./images/val/2.jpg\n"}
    truth = write(tmp_path / "t", files | {"labels/val/1.txt": "0 0.5 0.5 0.2 0.2 0.5 0.5"})
    sides = truth / "data.yaml", write(tmp_path / "p", {"1.txt": "0 0.5 0.5 0.2 0.2"})
    fuzz(
        [truth / name for name in files], lambda: Outcome(*sides, detection={"box_format": "yolo"})
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_panoptic_json(tmp_path):
    segments = [{"id": n, "category_id": n, "iscrowd": 0, "area": 2, "score": 1} for n in (1, 2)]
    maps = {4: (np.array([[0, 1, 1, 2, 2]]), segments)}
    listed = {"images": [{"id": 4, "width": 5}], "categories": [{"id": 1}, {"id": 2, "isthing": 1}]}
    files = [write_panoptic(tmp_path / name, maps, **listed) for name in ("t.json", "p.json")]
    fuzz(files, lambda: Outcome(*files, "panoptic"))
