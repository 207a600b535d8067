"""Random scenes, in the files of each benchmark."""

import csv

import numpy as np

from tests.detection.scenes import write

CLASSES = ("plane", "ship", "small-vehicle")


def blob(random, corners, centre=None):
    """A simple polygon, clockwise in an image, which is often concave."""
    angles = (np.arange(corners) + random.uniform(0.1, 0.9, corners)) * 2 * np.pi / corners
    radii = random.uniform(0.4, 1, corners) * random.choice([4, 15, 25, 40])
    centre = random.uniform(50, 170, 2) if centre is None else centre
    return centre + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def near(random, polygon):
    """The polygon, stretched and moved a little."""
    centre, size = polygon.mean(0), np.ptp(polygon, axis=0)
    return centre + (polygon - centre) * random.uniform(0.8, 1.25, 2) + random.normal(0, size / 14)


def crowded_images(seed, corners, images=12):
    """For each image, truths that overlap each other, and detections with their truth or -1."""
    random = np.random.default_rng(seed)
    for _ in range(images):
        truths = [blob(random, random.choice(corners)) for _ in range(random.integers(0, 9))]
        truths += [near(random, truth) for truth in truths[:2]]
        seen = np.repeat(np.arange(len(truths)), random.integers(0, 3, len(truths)))
        found = [(near(random, truths[row]), row) for row in seen]
        found += [(blob(random, random.choice(corners)), -1) for _ in range(random.integers(0, 3))]
        yield random, truths, [found[at] for at in random.permutation(len(found))]


def numbers(polygon, separator):
    return separator.join(f"{value:.2f}" for value in np.ravel(polygon))


def dota(folder, seed):
    labels, results = {}, dict.fromkeys(CLASSES, "")
    for image, (random, truths, found) in enumerate(crowded_images(seed, [4])):
        names = random.choice(CLASSES, len(truths) + 1, p=[0.6, 0.2, 0.2])
        labels[f"P{image:04}.txt"] = "imagesource:GoogleEarth\r\ngsd:0.146\r\n" + "".join(
            f"{numbers(truth[:: random.choice([1, -1])], ' ')} {name} {hard}\r\n"
            for truth, name, hard in zip(
                truths, names, random.choice([0] * 6 + [1, 2], len(truths)), strict=False
            )
        )
        for polygon, row in found:
            results[names[row]] += f"P{image:04} {random.random()} {numbers(polygon, ' ')}\n"
    by_file = {f"Task1_{name}.txt": text for name, text in results.items()}
    return write(folder / "labelTxt", labels), write(folder / "results", by_file)


def scene_text(folder, seed):
    """The script for curved text takes only polygons that are anticlockwise in the image."""
    truth, results = {}, {}
    for image, (random, truths, found) in enumerate(crowded_images(seed, [4, 6, 10]), 1):
        words = random.choice(["###", "EXIT", "1996", "Café"], len(truths))
        truth[f"poly_gt_img{image}.txt"] = "".join(
            f"{numbers(polygon[::-1], ',')},{word}\n"
            for polygon, word in zip(truths, words, strict=True)
        ).encode()
        results[f"img{image}.txt"] = "".join(
            f"{numbers(polygon[::-1], ',')}\n" for polygon, _ in found
        )
    return write(folder / "truth", truth), write(folder / "results", results)


def spacenet(folder, seed):
    def wkt(polygon):
        return f'"POLYGON (({",".join(f"{x:.2f} {y:.2f} 0" for x, y in [*polygon, polygon[0]])}))"'

    truth = ["ImageId,BuildingId,PolygonWKT_Pix,PolygonWKT_Geo"]
    results = ["ImageId,BuildingId,PolygonWKT_Pix,Confidence"]
    for image, (random, truths, found) in enumerate(crowded_images(seed, [4, 5, 9])):
        chip = f"AOI_2_Vegas_img{image}"
        truth += [
            f"{chip},{at},{wkt(own)},{wkt(own / 1e6 + [-115, 36])}" for at, own in enumerate(truths)
        ] or [f"{chip},-1,POLYGON EMPTY,POLYGON EMPTY"]
        results += [
            f"{chip},{at},{wkt(own)},{random.random()}" for at, (own, _) in enumerate(found)
        ] or [f"{chip},-1,POLYGON EMPTY,1"]
    return (
        write(folder / "truth.csv", "\n".join(truth)),
        write(folder / "results.csv", "\n".join(results)),
    )


def rotated_boxes(folder, seed):
    """COCO's JSON with hotcoco's `obb`, some crowds, and areas on both sides of COCO's limits."""
    random = np.random.default_rng(seed)
    boxes = np.c_[
        random.uniform(0, 300, (80, 2)),
        random.lognormal(3.8, 0.8, (80, 2)),
        random.normal(0, 2, 80),
    ]
    places = [
        {"image_id": int(random.integers(8)), "category_id": int(random.integers(3))} for _ in boxes
    ]
    annotations = [
        places[row] | {"id": row + 1, "obb": box, "area": box[2] * box[3], "iscrowd": row % 9 // 8}
        for row, box in enumerate(boxes.tolist())
    ]
    results = [
        places[row]
        | {"obb": (boxes[row] * random.normal(1, 0.03, 5)).tolist(), "score": random.random()}
        for row in random.integers(0, 80, 200)
    ]
    truth = {
        "images": [{"id": image, "width": 300, "height": 300} for image in range(8)],
        "categories": [{"id": label, "name": name} for label, name in enumerate(CLASSES)],
        "annotations": annotations,
    }
    return write(folder / "truth.json", truth), write(folder / "results.json", results)


def object_rows(out, side):
    """The rows of objects.csv for one side."""
    with (out / "objects.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["side"] == side]
