"""One scene in every format, and what each format can get wrong."""

import math

import numpy as np
import pytest

from ioulab.errors import InputError
from tests.detection.scenes import Outcome, rle, write

# A 50 × 10 box about (100, 50), turned clockwise by the angle whose tangent is 3 / 4.
CORNERS = [83, 31, 123, 61, 117, 69, 77, 39]
RADIANS, DEGREES = math.atan2(3, 4), math.degrees(math.atan2(3, 4))
POINTS = np.reshape(CORNERS, (4, 2)).tolist()
FRACTIONS = " ".join(map(str, (np.array(POINTS) / [200, 100]).ravel()))
WKT = f'"POLYGON (({", ".join(f"{x} {y}" for x, y in [*POINTS, POINTS[0]])}))"'
SPACED, COMMAS = " ".join(map(str, CORNERS)), ",".join(map(str, CORNERS))
# The same box, moved by 5 along its length.
MOVED = "87 34 127 64 121 72 81 42"
IOU = 45 / 55
PICTURE = {"id": 1, "file_name": "a.png", "width": 200, "height": 100}


def coco(**shape):
    entry = {"id": 1, "image_id": 1, "category_id": 1, **shape}
    return {"images": [PICTURE], "categories": [{"id": 1, "name": "ship"}], "annotations": [entry]}


def feature(points=POINTS, kind="Polygon", **properties):
    coordinates = [[*points, points[0]]] if kind == "Polygon" else points
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(*features, crs=None):
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"type": "FeatureCollection", **named, "features": features}


def cvat(shape):
    return (
        f'<annotations><image name="a.png" width="200" height="100">{shape}</image></annotations>'
    )


def labelme(kind):
    shape = {"label": "ship", "points": POINTS, "shape_type": kind}
    return {"shapes": [shape], "imageHeight": 100, "imageWidth": 200}


def score(folder, truth, prediction, **settings):
    """Each side is {file name: content}."""
    sides = write(folder / "truth", truth), write(folder / "found", prediction)
    return Outcome(*sides, "polygons", **settings)


TRUTHS = {
    "DOTA": {"a.txt": f"imagesource:GF\r\ngsd:null\r\n{SPACED} ship 0\r\n"},
    "DOTA with its upright boxes": {
        "labelTxt-v1.5/a.txt": f"{SPACED} ship",
        "labelTxt-v1.5_hbb/a.txt": "77 31 123 31 123 69 77 69 ship 0",
    },
    "YOLO-OBB": {"labels/a.txt": f"0 {FRACTIONS}", "classes.txt": "ship"},
    "ICDAR": {"gt_a.txt": f"\ufeff{COMMAS},Hello, world\r\n".encode()},
    "WKT": {"t.csv": f"image,label,outline\na.png,ship,{WKT}"},
    "corners": {"t.csv": f"filename,x1,y1,x2,y2,x3,y3,x4,y4,class\na.png,{COMMAS},ship"},
    "GeoJSON": {"a.geojson": collection(feature(name="Titanic", category="ship"))},
    "GeoJSON of many images": {"all.json": collection(feature(image_id="a.tif", label="ship"))},
    "QuPath": {"a.geojson": [feature(classification={"name": "ship", "color": [1, 2, 3]})]},
    "COCO": {"t.json": coco(segmentation=[CORNERS], bbox=[77, 31, 46, 38])},
    "COCO in overlapping parts": {
        "t.json": coco(segmentation=[CORNERS, CORNERS[:6], [1, 2, 3, 4]])
    },
    "hotcoco": {"t.json": coco(obb=[100, 50, 50, 10, RADIANS])},
    "CVAT's COCO": {
        "t.json": coco(bbox=[75, 45, 50, 10], segmentation=[], attributes={"rotation": DEGREES})
    },
    "CVAT's box": {
        "t.xml": cvat(
            f'<box label="ship" xtl="75" ytl="45" xbr="125" ybr="55" rotation="{DEGREES}"/>'
        )
    },
    "CVAT's polygon": {"t.xml": cvat('<polygon label="ship" points="83,31;123,61;117,69;77,39"/>')},
    "LabelMe": {"a.json": labelme("polygon")},
    "X-AnyLabeling": {"a.json": labelme("rotation")},
}
PREDICTIONS = {
    "DOTA for each image": {"a.txt": f"{SPACED} ship 0.9"},
    "YOLO-OBB": {"a.txt": f"0 {FRACTIONS} 0.9"},
    "ICDAR": {"res_a.txt": f"{COMMAS},0.9"},
    "ICDAR with words": {"res_a.txt": f"{COMMAS},0.9,EXIT"},
    "WKT": {"p.csv": f"ImageId;WKT;Confidence\na;{WKT};0,9"},
    "GeoJSON": {"a.geojson": collection(feature(conf=0.9))},
    "COCO": {
        "p.json": [{"image_id": 1, "category_id": 1, "score": 0.9, "segmentation": [CORNERS]}]
    },
    "Ultralytics": {
        "p.json": [
            {"image_id": "a", "file_name": "a.png", "category_id": 1, "score": 0.9}
            | {"rbox": [100, 50, 50, 10, 0.644], "poly": CORNERS}
        ]
    },
}


@pytest.mark.parametrize("name", TRUTHS)
def test_each_format_of_truth(tmp_path, name):
    found = {"Task1_ship.txt": f"a 0.9 {MOVED}"}
    ours = score(tmp_path, TRUTHS[name], found, detection={"image_sizes": (200, 100)})
    assert ours["object-iou"] == pytest.approx(IOU)
    assert ours["dota-ap"] == ours["spacenet-f1"] == pytest.approx(1)
    assert ours.document["classes"]["names"] == ["object" if name == "ICDAR" else "ship"]
    assert not ours.warnings


@pytest.mark.parametrize("name", PREDICTIONS)
def test_each_format_of_predictions(tmp_path, name):
    truth = {"t.json": coco(segmentation=[list(map(int, MOVED.split()))])}
    ours = score(tmp_path, truth, PREDICTIONS[name])
    assert ours["object-iou"] == pytest.approx(IOU)
    assert ours["coco-ap"] == pytest.approx(0.7)


def test_fractions_of_images_of_unknown_size_give_what_scaling_cannot_change(tmp_path):
    moved = " ".join(map(str, np.array(MOVED.split(), float) / ([200, 100] * 4)))
    ours = score(tmp_path, TRUTHS["YOLO-OBB"], {"a.txt": f"0 {moved} 0.9"})
    assert ours["object-iou"] == pytest.approx(IOU)
    assert (ours["spacenet-f1"], ours["coco-ap-small"]) == (None, None)


def test_upright_boxes_are_scored_as_rectangles(tmp_path):
    found = {"p.csv": "image,class,xmin,ymin,xmax,ymax,score\na,ship,77,31,123,69,0.9"}
    ours = score(tmp_path, TRUTHS["DOTA"], found)
    assert ours["object-iou"] == pytest.approx(500 / (46 * 38))
    assert "only upright boxes" in ours.warnings


def test_a_crowd_in_run_lengths_absorbs_detections(tmp_path):
    mask = np.zeros((100, 200), bool)
    mask[:20, :60] = True
    truth = coco(segmentation=[CORNERS])
    truth["annotations"].append(coco(segmentation=rle(mask), iscrowd=1, id=2)["annotations"][0])
    found = {"Task1_ship.txt": f"a 0.9 40 1 59 1 59 9 40 9\na 0.5 {SPACED}"}
    ours = score(tmp_path, {"t.json": truth}, found)
    assert (ours["coco-ap"], ours["icdar-precision"]) == pytest.approx((1, 1))


@pytest.mark.parametrize("word", ["1996", "1,250,000", "1,2,3,4", "12,50 €", '"###"x', ""])
def test_a_transcription_is_not_taken_for_corners(tmp_path, word):
    truth = {"gt_a.txt": f"{COMMAS},{word}\n0,0,9,0,9,9,0,9,###".encode()}
    assert score(tmp_path, truth, {"res_a.txt": COMMAS})["siou-f1"] == pytest.approx(1)


@pytest.mark.parametrize("mark", ["###", '"###"', "Latin,###", "#######"])
def test_do_not_care_regions(tmp_path, mark):
    """Exactly half of the second detection lies on the region, which is not enough."""
    truth = {"gt_a.txt": f"{COMMAS},word\n0,0,10,0,10,10,0,10,{mark}"}
    found = {"res_a.txt": f"1,1,4,1,4,4,1,4\n5,0,15,0,15,9,5,9\n{COMMAS}"}
    ours = score(tmp_path, truth, found)
    assert (ours["icdar-precision"], ours["icdar-recall"]) == (0.5, 1)


def test_dota_scores_a_class_of_only_difficult_objects_as_0(tmp_path):
    truth = {"a.txt": f"{SPACED} ship 0\n{SPACED} plane 1"}
    found = {f"Task1_{name}.txt": f"a 0.9 {SPACED}" for name in ("ship", "plane")}
    assert score(tmp_path, truth, found)["dota-ap"] == pytest.approx(0.5)


def test_a_model_that_finds_nothing_scores_0(tmp_path):
    ours = score(tmp_path, TRUTHS["ICDAR"], {"res_a.txt": ""})
    names = [f"{rule}-{name}" for rule in ("icdar", "tiou") for name in ("precision", "f1")]
    assert [ours[name] for name in [*names, "dota-ap"]] == [0] * 5


def on_the_map(points):
    return (np.reshape(points, (-1, 2)).astype(float) * 1e-6 + [-115.2, 36.1]).tolist()


@pytest.mark.parametrize("crs", [None, "urn:ogc:def:crs:OGC:1.3:CRS84"])
def test_degrees_are_not_taken_for_pixels(tmp_path, crs):
    road = feature(on_the_map(POINTS), "LineString")
    truth = {"a.geojson": collection(feature(on_the_map(POINTS)), road, crs=crs)}
    found = {"a.geojson": collection(feature(on_the_map(MOVED.split()), score=0.9))}
    ours = score(tmp_path, truth, found)
    assert ours["object-iou"] == pytest.approx(IOU, abs=1e-7)
    assert (ours["icdar-f1"], ours["spacenet-f1"]) == (1, None)
    assert "1 shapes" in ours.warnings


def test_the_class_may_be_in_any_field(tmp_path):
    truth = {"a.geojson": collection(feature(crop="rye", label="field 7"))}
    ours = score(tmp_path, truth, truth, detection={"class_field": "crop"})
    assert ours.document["classes"]["names"] == ["rye"]
    with pytest.raises(InputError, match="no property kind"):
        score(tmp_path, truth, truth, detection={"class_field": "kind"})


def results(**shape):
    return {"p.json": [{"image_id": 1, "category_id": 1, "score": 0.9, **shape}]}


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({"a.txt": f"{SPACED} ship 0.9\n1 2 3 ship"}, "a.txt, line 2: is not one of DOTA's"),
        ({"a.txt": f"{SPACED} ship 0.9\n{SPACED} ship"}, "line 2: has no score"),
        ({"Task1_ship.txt": "a 0.9 1 2 3 4"}, "has 5 numbers after its image"),
        ({"a.txt": f"{COMMAS}\n{COMMAS}\n{COMMAS},7"}, "line 3: has an odd count"),
        ({"a.txt": f"{COMMAS}\n1,2,3"}, "line 2: is not a polygon"),
        ({"a.txt": f"{COMMAS}e999"}, "object 1: has a coordinate that is out of range"),
        ({"p.csv": 'image,wkt\na,"POLYGON ((0 0, 1"'}, "line 2: is not WKT"),
        ({"p.csv": 'image,wkt\na,"POLYGON ((0 0, 9 0, nan 9, 0 0))"'}, "out of range"),
        ({"p.csv": f"image,wkt,score\na,{WKT},0.9\na,{WKT},"}, "line 3: has no score"),
        ({"a.geojson": collection(feature([["x", 1]]))}, "feature 1: has a broken geometry"),
        ({"a.geojson": collection(feature(score="high"))}, "has the score 'high'"),
        ({"a.geojson": collection(feature(on_the_map(POINTS)))}, "coordinates in EPSG:4326"),
        (results(obb=[1, 2, 3, 4]), "has 4 numbers as its obb"),
        (results(obb=[1, 2, -3, 4, 0]), "negative width"),
        (results(poly=POINTS), "must be a list of numbers"),
        (results(bbox=[1, 2, 3, 4, 5]), "rotated box goes in obb"),
        (results(segmentation=[[1, 2, 3, 4, 5, 6, 7]]), "odd count"),
        (results(segmentation=rle(np.ones((100, 200)))), "use --task instances"),
        (results(), "has no outline"),
    ],
)
def test_bad_predictions_are_refused(tmp_path, found, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, TRUTHS["COCO"], found)


def test_swapped_sides_are_refused(tmp_path):
    with pytest.raises(InputError, match="give the truth first"):
        score(tmp_path, PREDICTIONS["DOTA for each image"], TRUTHS["DOTA"])


def test_different_projections_are_refused(tmp_path):
    sides = (
        {"a.geojson": collection(feature(), crs=f"urn:ogc:def:crs:EPSG::{code}")}
        for code in (32611, 3857)
    )
    with pytest.raises(InputError, match=r"EPSG:3857, but .* EPSG:32611"):
        score(tmp_path, *sides)


@pytest.mark.parametrize("first", ["", f'"SRID=32611;{WKT[1:]}'], ids=["blank", "truth's system"])
def test_a_tables_system_is_read_from_every_row(tmp_path, first):
    truth = {"t.csv": f'image,wkt\na,"SRID=32611;{WKT[1:]}\nb,"SRID=32611;{WKT[1:]}'}
    found = {"p.csv": f'image,wkt\na,{first}\nb,"SRID=3857;{WKT[1:]}'}
    with pytest.raises(InputError, match=r"EPSG:3857, but .* EPSG:32611"):
        score(tmp_path, truth, found)


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": f"tile_id,wkt\n1,{WKT}\n2,{WKT}"},
        {"a.geojson": collection(feature(tile_id=1), feature(tile_id=2))},
    ],
)
def test_images_under_an_unknown_heading_bring_a_warning(tmp_path, files):
    assert "If its 'tile_id' names their images" in score(tmp_path, files, files).warnings


@pytest.mark.parametrize("name", ["DOTA", "ICDAR", "WKT", "GeoJSON", "CVAT's box"])
def test_the_task_boxes_points_to_polygons(tmp_path, name):
    truth = write(tmp_path / "truth", TRUTHS[name])
    with pytest.raises(InputError, match="--task polygons"):
        Outcome(truth, truth, "boxes")
