"""Seeded objects, in each benchmark's own files, that both the real tools and ioulab score.

Each `write_*` fills a folder, and returns the truth, the prediction and ioulab's settings. The
legacy generator is the one whose stream NumPy promises never to change.
"""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

SEEDS = range(3)
CLASSES = ("cat", "dog", "cow", "owl")
HEIGHT, WIDTH = 160, 200
HIERARCHY = {"animal": {"pet": {"cat": {}, "dog": {}}, "cow": {}}, "herder": {"dog": {}}, "owl": {}}


class Box(NamedTuple):
    image: int
    label: int
    x: float
    y: float
    width: float
    height: float
    score: float = 1
    is_crowd: bool = False
    is_difficult: bool = False

    @property
    def corners(self):
        return self.x, self.y, self.x + self.width, self.y + self.height


def scene(seed, *, on_grid=True):
    """Truths and detections with twins, duplicates, and detections inside larger objects.

    On the grid some overlaps equal a threshold. No two scores are equal, since the tools' sorts are
    not stable. The last class has truths under seed 0, only detections under 1, and none under 2.
    """
    random, truths, found = np.random.RandomState(seed), [], []

    def anywhere(image, classes):
        size = random.choice([9, 19, 39, 99], 2)
        place = random.randint(1, ([WIDTH, HEIGHT] - size) // 10) * 10
        return Box(image, random.randint(classes), *place.tolist(), *size.tolist())

    def near(box):
        moves = random.randint(-2, 3, 4) * (random.rand(4) < 0.5) * min(box[4:6]) // 9
        moves = moves if on_grid else moves + random.rand(4)
        return Box(*box[:2], *np.add(box[2:6], moves).clip(1).tolist())

    for image in range(10):
        boxes = [anywhere(image, 4 - (seed > 0)) for _ in range(random.randint(1, 5))]
        boxes += [near(box) for box in boxes if random.rand() < 0.4]
        for box in boxes:
            is_crowd, is_difficult = (random.rand(2) < 0.2).tolist()
            truths.append(box._replace(is_crowd=is_crowd, is_difficult=is_difficult))
            found += [near(box) for _ in range(random.randint(3))]
            # With VOC's extra pixel, this part of a box has an IoU of exactly one half.
            half = box._replace(width=box.width // 2 + (0 if on_grid else random.rand()))
            found += [half] * random.randint(2 + is_crowd)
        found += [anywhere(image, 4 - (seed > 1)) for _ in range(random.randint(3))]
    scores = ((random.permutation(len(found)) + 1) / 1000).tolist()
    return truths, [box._replace(score=score) for box, score in zip(found, scores, strict=True)]


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def _lines(rows, separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _xml(**elements):
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in elements.items())


def write_voc(folder, seed):
    truths, found = scene(seed)
    ids = [f"2011_{image:06}" for image in range(10)]
    for image, id_ in enumerate(ids):
        objects = (
            _xml(name=CLASSES[box.label], pose="Left", truncated=0, difficult=int(box.is_difficult))
            + _xml(
                bndbox=_xml(**dict(zip(("xmin", "ymin", "xmax", "ymax"), box.corners, strict=True)))
            )
            for box in truths
            if box.image == image
        )
        head = _xml(folder="VOC", filename=f"{id_}.jpg", segmented=0)
        head += _xml(source=_xml(database="seeded", annotation="seeded", image="seeded"))
        head += _xml(size=_xml(width=WIDTH, height=HEIGHT, depth=3))
        text = _xml(annotation=head + "".join(_xml(object=own) for own in objects))
        _write(folder / f"Annotations/{id_}.xml", text)
    _write(folder / "val.txt", "\n".join(ids))
    for label, name in enumerate(CLASSES):
        rows = ((ids[box.image], box.score, *box.corners) for box in found if box.label == label)
        _write(folder / f"results/comp3_det_val_{name}.txt", _lines(rows, " "))
    return folder / "Annotations", folder / "results", {"task": "boxes", "classes": CLASSES}


def _coco_object(box, has_mask):
    entry = {"image_id": box.image + 1, "category_id": box.label + 1}
    if not has_mask:
        return entry | {"bbox": list(box[2:6]), "area": box.width * box.height}
    left, top, right, bottom = map(float, box.corners)
    outline = [left, top, right, top, right, (top + 3 * bottom) / 4, left, bottom]
    (mask,) = coco_mask.frPyObjects([outline], HEIGHT, WIDTH)
    rle = mask | {"counts": mask["counts"].decode()}
    return entry | {"segmentation": rle, "area": int(coco_mask.area(mask))}


def _write_coco(folder, seed, *, has_masks, is_federated=False):
    truths, found = scene(seed, on_grid=is_federated)
    random = np.random.RandomState(seed)
    images = [{"id": id_, "height": HEIGHT, "width": WIDTH} for id_ in range(1, 11)]
    categories = [{"id": id_, "name": name} for id_, name in enumerate(CLASSES, 1)]
    if is_federated:
        for category, frequency in zip(categories, "rcff", strict=True):
            category["frequency"] = frequency
        for image in images:
            present = {box.label + 1 for box in truths if box.image + 1 == image["id"]}
            chosen = {id_ for id_ in range(1, 5) if random.rand() < 0.4}
            image["neg_category_ids"] = sorted(chosen - present)
            image["not_exhaustive_category_ids"] = sorted(chosen & present)
    annotations = [
        _coco_object(box, has_masks)
        | {"id": id_, "iscrowd": int(box.is_crowd), "ignore": int(box.is_difficult)}
        | {"bbox": list(box[2:6])}
        for id_, box in enumerate(truths, 1)
    ]
    truth = {"images": images, "categories": categories, "annotations": annotations}
    # The lowest score, which is Ultralytics' cut, goes to a detection of a truth that is missed.
    lone = Box(0, 0, 190, 150, 8, 8)
    annotations.append(_coco_object(lone, has_masks) | {"id": 999, "iscrowd": 0, "bbox": lone[2:6]})
    found = [box._replace(score=box.score + 0.5) for box in found] + [lone._replace(score=0.001)]
    results = [_coco_object(box, has_masks) | {"score": box.score} for box in found]
    settings = {"task": "instances", "boundary": True} if has_masks else {"task": "boxes"}
    return _write(folder / "truth.json", truth), _write(folder / "found.json", results), settings


def write_coco_boxes(folder, seed):
    return _write_coco(folder, seed, has_masks=False)


def write_coco_masks(folder, seed):
    return _write_coco(folder, seed, has_masks=True)


def write_lvis(folder, seed):
    return _write_coco(folder, seed, has_masks=seed == 2, is_federated=True)


def _streets(seed):
    """Cityscapes' instance ids. Buses occur only as a crowd, and trains only in the prediction."""
    random = np.random.RandomState(seed)
    for _ in range(4):
        truth = np.full((60, 80), 7, np.uint16)
        for number, label in enumerate([4, 11, 21, 23, 28, *random.choice([24, 26, 33], 7)]):
            top, left, height, width = random.randint([0, 0, 6, 6], [50, 70, 25, 30])
            is_single = label in (24, 26, 33) and random.rand() < 0.8
            truth[top : top + height, left : left + width] = (
                label * 1000 + number if is_single else label
            )
        found = np.roll(truth, random.randint(-1, 2, 2), (0, 1))
        for id_ in np.unique(found).tolist():
            is_crowd = 24 <= id_ < 1000
            fates = [id_ * 1000 + 99 if is_crowd else id_, 0, 31000 + id_ % 100]
            found[found == id_] = random.choice(fates, p=[0.8, 0.1, 0.1])
        yield truth, np.where(found == 4, 0, found)


def write_cityscapes(folder, seed):
    for number, sides in enumerate(_streets(seed)):
        for side, ids in zip(("truth", "found"), sides, strict=True):
            (city := folder / side / "val/ulm").mkdir(parents=True, exist_ok=True)
            Image.fromarray(ids).save(city / f"ulm_{number:06}_000019_gtFine_instanceIds.png")
    settings = {"task": "panoptic", "classes": "cityscapes", "detection": {"id_divisor": 1000}}
    return folder / "truth/val", folder / "found/val", settings


def write_panoptic(folder, seed):
    labels = (7, 11, 21, 23, 24, 26, 28, 31, 33)
    categories = [{"id": c, "name": f"class {c}", "isthing": int(c >= 24)} for c in labels]
    for side, maps in zip(("truth", "found"), zip(*_streets(seed), strict=True), strict=True):
        (folder / side).mkdir()
        annotations = []
        for number, ids in enumerate(np.where(own == 4, 0, own) for own in maps):
            colours = np.dstack([ids % 256, ids // 256, 0 * ids]).astype(np.uint8)
            Image.fromarray(colours).save(folder / side / f"{number}.png")
            segments = [
                {"id": id_, "category_id": id_ // 1000 or id_, "area": int((ids == id_).sum())}
                | {"iscrowd": int(24 <= id_ < 1000)}
                for id_ in np.unique(ids[ids > 0]).tolist()
            ]
            entry = {"image_id": number, "file_name": f"{number}.png", "segments_info": segments}
            annotations.append(entry)
        images = [{"id": n, "file_name": f"{n}.jpg", "height": 60, "width": 80} for n in range(4)]
        document = {"images": images, "annotations": annotations, "categories": categories}
        _write(folder / f"{side}.json", document)
    return folder / "truth.json", folder / "found.json", {"task": "panoptic", "boundary": True}


def _nodes(tree):
    return [
        {"LabelName": name} | ({"Subcategory": _nodes(below)} if below else {})
        for name, below in tree.items()
    ]


def write_open_images(folder, seed):
    """Image 10 has labels but no box. Under seed 2 there is no hierarchy."""
    truths, found = scene(seed, on_grid=False)
    random, names = np.random.RandomState(seed), (*CLASSES, "animal", "pet", "herder")
    found += [b._replace(label=random.randint(4, 7), score=b.score + 0.3) for b in found]
    found += [b._replace(image=10, score=b.score + 0.6) for b in found if b.image == 0]

    def table(name, last_heading, boxes, last):
        header = ("ImageID", "LabelName", "XMin", "YMin", "XMax", "YMax", last_heading)
        rows = ((f"i{b.image}", names[b.label], *np.divide(b.corners, 256), last(b)) for b in boxes)
        return _write(folder / name, _lines([header, *rows], ","))

    labels = [("ImageID", "Source", "LabelName", "Confidence")] + [
        (f"i{image}", "verification", name, random.randint(2))
        for image in range(11)
        for name in random.choice(names, 2, replace=False)
    ]
    detection = {"image_labels": str(_write(folder / "labels.csv", _lines(labels, ",")))}
    if seed < 2:
        hierarchy = {"LabelName": "entity", "Subcategory": _nodes(HIERARCHY)}
        detection["hierarchy"] = str(_write(folder / "hierarchy.json", hierarchy))
    return (
        table("truth.csv", "IsGroupOf", truths, lambda box: int(box.is_crowd)),
        table("found.csv", "Score", found, lambda box: box.score),
        {"task": "boxes", "detection": detection},
    )


WRITERS = {
    writer.__name__.removeprefix("write_"): writer
    for writer in (
        *(write_voc, write_coco_boxes, write_coco_masks, write_lvis),
        *(write_cityscapes, write_panoptic, write_open_images),
    )
}
