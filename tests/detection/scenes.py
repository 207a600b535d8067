"""Small sets of objects, random or written by hand, and ways to score them."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

import ioulab

B = [0, 0, 10, 10]
HEIGHT, WIDTH = 150, 200
TWELVE = [
    *("coco-ap", "coco-ap50", "coco-ap75", "coco-ap-small", "coco-ap-medium", "coco-ap-large"),
    *("coco-ar1", "coco-ar10", "coco-ar100", "coco-ar-small", "coco-ar-medium", "coco-ar-large"),
]


def write(path, content):
    """Save text, bytes, or anything else as JSON; a dict for a path with no suffix is a folder."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict) and not path.suffix:
        for name, inner in content.items():
            write(path / name, inner)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


class Outcome:
    """The results of one model."""

    def __init__(self, truth, prediction, task="boxes", **settings):
        settings.setdefault("uncertainty", {"resamples": 0})
        self.document = ioulab.evaluate(truth, {"m": prediction}, task=task, **settings).document
        self.model = self.document["models"]["m"]
        self.scores, self.details = self.model["scores"], self.model["details"]
        self.warnings = "\n".join(self.document["warnings"])

    def __getitem__(self, name):
        return self.scores[name]

    def per_class(self, name):
        values = self.model["per_class"][name]
        return dict(zip(self.document["classes"]["names"], values, strict=True))


def score_coco(folder, truth, results, task="boxes", **settings):
    files = write(folder / "truth.json", truth), write(folder / "results.json", results)
    return Outcome(*files, task, **settings)


def score_text(folder, truth, prediction, box_format="xyxy", detection=(), **settings):
    """Each side is {file name: text}."""
    sides = write(folder / "truth", truth), write(folder / "predicted", prediction)
    return Outcome(*sides, detection={"box_format": box_format, **dict(detection)}, **settings)


def one_image(*objects, categories=(1,), image_id=1):
    """COCO annotations of one image. An object is a box, or the keys that differ from B's."""
    annotations = []
    for number, given in enumerate(objects, 1):
        own = {"bbox": B} | (given if isinstance(given, dict) else {"bbox": given})
        plain = {"id": number, "image_id": image_id, "category_id": categories[0], "iscrowd": 0}
        annotations.append(plain | {"area": own["bbox"][2] * own["bbox"][3]} | own)
    return {
        "images": [{"id": image_id, "height": 100, "width": 100}],
        "categories": [{"id": number, "name": f"class {number}"} for number in categories],
        "annotations": annotations,
    }


def result(box=B, score=1.0, **keys):
    return {"image_id": 1, "category_id": 1, "bbox": box, "score": score} | keys


def rle(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def random_scene(seed, *, masks=False, ties=True, grid=True, images=8, most=7):
    """COCO annotations and results with crowds, ignored objects, empty images and near misses.

    On a `grid`, overlaps are often equal to each other or to a threshold, and areas to a limit.
    """
    random = np.random.default_rng(seed)

    def new_box():
        size = random.choice([4, 8, 16, 32, 32, 64, 96, 96, 120], 2)
        box = np.r_[random.integers(0, ([WIDTH, HEIGHT] - size) // 8 + 1) * 8, size]
        return box if grid else box + random.random(4)

    def near(box):
        moved = box + random.integers(-2, 3, 4) * (random.random(4) < 0.5) * (box[2:].min() // 8)
        return np.abs(moved if grid else moved + random.normal(0, 0.5, 4))

    def shape(box):
        x, y, width, height = map(float, box)
        notch = random.uniform(0.6, 1) * height
        return [[x, y, x + width, y, x + width, y + notch, x, y + height]]

    ids = random.permutation(50)[:images].tolist()
    categories, annotations, results = [1, 3, 7, 8], [], []
    for image in ids:
        truths = []
        for _ in range(random.integers(most) * (random.random() < 0.85)):
            is_twin = truths and random.random() < 0.4
            truths.append(
                (truths[-1][0], near(truths[-1][1]))
                if is_twin
                else (random.choice(categories[:3]), new_box())
            )
        guesses = [(label, near(box)) for label, box in truths for _ in range(random.integers(4))]
        guesses += [(random.choice(categories), new_box()) for _ in range(random.integers(most))]
        for label, box in truths:
            annotations.append(
                {"image_id": image, "category_id": int(label), "bbox": box.tolist()}
                | {"area": float(box[2] * box[3] * random.choice([1, 0.7]))}
                | {"iscrowd": int(random.random() < 0.15), "ignore": int(random.random() < 0.15)}
                | {"id": len(annotations) + 1, "segmentation": shape(box)}
            )
        for label, box in guesses if random.random() < 0.85 else ():
            score = random.integers(1, 6) / 5 if ties else random.uniform(0.01, 1)
            found = {"image_id": image, "category_id": int(label), "score": score}
            if masks:
                drawn = coco_mask.frPyObjects(shape(box), HEIGHT, WIDTH)
                results.append(found | {"segmentation": rle(coco_mask.decode(drawn)[..., 0])})
            else:
                results.append(found | {"bbox": box.tolist()})
    truth = {
        "images": [{"id": image, "height": HEIGHT, "width": WIDTH} for image in ids],
        "categories": [{"id": label, "name": f"class {label}"} for label in categories],
        "annotations": [annotations[row] for row in random.permutation(len(annotations))],
    }
    return truth, [results[row] for row in random.permutation(len(results))]


def muddled_scene(seed, *, masks=False):
    """A scene without ties, in which a quarter of the detections have another class or place."""
    truth, results = random_scene(seed, ties=False, grid=False, images=14)
    random = np.random.default_rng(seed)
    for found in results:
        if random.random() < 0.25:
            found["category_id"] = int(random.choice([1, 3, 7, 8]))
        if random.random() < 0.25:
            found["bbox"][0] += found["bbox"][2] * random.uniform(0.2, 0.8)
        if masks:
            drawn = coco_mask.frPyObjects(np.array([found.pop("bbox")]), HEIGHT, WIDTH)
            found["segmentation"] = rle(coco_mask.decode(drawn)[..., 0])
    return truth, results


def federated(truth, seed):
    """The annotations as LVIS would have them."""
    random = np.random.default_rng(seed)
    for category, frequency in zip(truth["categories"], "rcff", strict=True):
        category["frequency"] = frequency
    for image in truth["images"]:
        present = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        others = {category["id"] for category in truth["categories"]} - present
        image["neg_category_ids"] = [label for label in sorted(others) if random.random() < 0.5]
        image["not_exhaustive_category_ids"] = [c for c in sorted(present) if random.random() < 0.3]
    return truth


def read_panoptic(json_path):
    """{image id: (id map, segments)} and the categories."""
    document = json.loads(json_path.read_text())
    images = {}
    for entry in document["annotations"]:
        colours = np.array(Image.open(json_path.with_suffix("") / entry["file_name"]), np.int64)
        images[entry["image_id"]] = (colours @ [1, 256, 256**2], entry["segments_info"])
    return images, document["categories"]


def write_panoptic(json_path, maps, **keys):
    json_path.with_suffix("").mkdir(parents=True, exist_ok=True)
    annotations = []
    for image, (ids, segments) in maps.items():
        colours = np.stack([ids & 255, ids >> 8 & 255, ids >> 16], axis=-1).astype(np.uint8)
        Image.fromarray(colours).save(json_path.with_suffix("") / f"{image}.png")
        annotations.append(
            {"image_id": image, "file_name": f"{image}.png", "segments_info": segments}
        )
    return write(json_path, {"annotations": annotations, **keys})


def perturbed(images, labels, seed):
    """Panoptic predictions: shifted, with segments lost, relabelled, split and invented."""
    random = np.random.default_rng(seed)
    predictions = {}
    for image, (true_ids, segments) in images.items():
        ids = np.roll(true_ids, random.integers(-6, 7, 2), (0, 1))
        label_of = {segment["id"]: segment["category_id"] for segment in segments}
        label_of[1] = int(random.choice(labels))
        ids[ids == 0] = random.integers(2)
        for new, own in enumerate(list(label_of), 2):
            fate = random.random()
            if fate < 0.1:
                ids[ids == own] = 0
            elif fate < 0.2:
                label_of[own] = int(random.choice(labels))
            elif fate < 0.45:
                rows, columns = np.nonzero(ids == own)
                cut = int(len(rows) * random.random())
                ids[rows[:cut], columns[:cut]], label_of[new] = new, label_of[own]
        present = np.unique(ids[ids > 0]).tolist()
        predictions[image] = (ids, [{"id": own, "category_id": label_of[own]} for own in present])
    return predictions


def voc(*objects, width=200, height=100, head=""):
    """Pascal VOC's XML. An object is a name, two corners and any further elements."""
    boxes = "".join(
        f"<object><name>{name}</name>{extra}<bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
        for name, (x, y, right, bottom), extra in objects
    )
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f"<annotation>{head}{size}{boxes}</annotation>"


def named_coco(boxes, categories, first_id=1):
    """COCO annotations from {file name: [(category id, box), ...]} and {category id: name}."""
    images, annotations = [], []
    for image_id, (name, objects) in enumerate(boxes.items(), first_id):
        images.append({"id": image_id, "file_name": name, "width": 100, "height": 100})
        for label, box in objects:
            own = {"id": len(annotations) + 1, "image_id": image_id, "category_id": label}
            annotations.append(own | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    listed = [{"id": number, "name": name} for number, name in categories.items()]
    return {"images": images, "categories": listed, "annotations": annotations}


def picture(width=100, height=100, kind="JPEG"):
    stream = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(stream, kind)
    return stream.getvalue()


def block(left, top, right, bottom, shape=(100, 100)):
    mask = np.zeros(shape, np.uint8)
    mask[top:bottom, left:right] = 1
    return mask


def score_files(folder, files, truth="t", prediction="p", task="boxes", settings=(), **detection):
    """Write {path: content}, and score one of those files or folders against another."""
    write(folder / "files", files)
    sides = (folder / "files" / side for side in (truth, prediction))
    return Outcome(*sides, task, detection=detection, **dict(settings))
