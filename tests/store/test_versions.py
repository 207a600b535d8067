"""Stored values outlive the code that made them, so code whose output changes needs a new version.

When a test here fails, raise the version that it names and add the new fingerprint beside the old
one. Never edit an old fingerprint: users' folders hold values of that version.
"""

import json
import shutil

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import ioulab
from ioulab.digests import digest_json
from ioulab.measures import MEASURES, LabelPairs
from ioulab.store.annotations import read_objects
from ioulab.store.manifests import Manifest
from ioulab.store.masks import read_all
from ioulab.tasks.label_maps import decoding, layers, placing
from ioulab.tasks.label_maps.ground import Ground
from ioulab.tasks.objects import ingest, matching
from tests.counting.label_maps import blocky
from tests.detection.scenes import random_scene, write
from tests.maps import scenes
from tests.support import stored_table

FINGERPRINTS = {
    ("burned polygons", 1): "5a186e62c71ecbc5",
    ("placed masks", 1): "5aa75d72a5e6c2e9",
    ("ground", 1): "a6e70997850c5306",
    ("boundary", 1): "ea13267f4f8dab31",
    ("trimap", 1): "8447fb04e825c49d",
    ("segments", 1): "6d9d495cea0b37a2",
    ("pixiou", 1): "27977196b1484aa3",
    ("pairs", 1): "38d1a0f3fbe1400c",
    ("contour", 1): "963a6b6927e4bb15",
    ("surfaces", 1): "3408cec1e7ee8253",
    ("lesions", 1): "9553823a8713a6ad",
    ("volumes", 1): "9a967c61833b7fa2",
    ("errors", 1): "29585bee95405801",
    ("label-difference", 1): "6f4218b8f2f5984f",
    ("proposals", 1): "e5f13eb057577710",
    ("masks", 2): "303ad081d586be1f",
    ("masks", 3): "3bff7e827961ca50",
    ("boxes", 2): "41e5a806e2042920",
    ("instances", 2): "5acac4dcdf78b006",
    ("boxes in text", 2): "bfaab39aff220ac7",
    ("matched boxes", 1): "dfb38224bee2503f",
    ("matched instances", 1): "bd513505655256e5",
    ("matched boxes", 2): "6a403bf6e5a244d9",
    ("matched instances", 2): "c45b16e9654f3c53",
}
QUICK = {"uncertainty": {"resamples": 0}}


def check(name, version, content):
    found = digest_json(content)[:16]
    assert found == FINGERPRINTS.get((name, version)), f"{name}, version {version}, gave {found}"


def plain(table):
    """Floats are rounded, since their last bits may differ between processors."""
    return [table.offsets.tolist()] + [
        [name, str(column.tolist() if column.dtype.kind != "f" else column.round(6).tolist())]
        for name, column in sorted(table.columns.items())
    ]


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    """Images and a volume, with void, an undeclared value, and objects on the edge."""
    random, out = np.random.default_rng(0), tmp_path_factory.mktemp("versions")
    shapes = [(40, 50), (33, 70), (1, 20), (9, 12, 14)]
    truth, prediction = ([blocky(random, s, [0, 1, 1, 2, 7, 9]) for s in shapes] for _ in range(2))
    measures = {"boundary": {"width": 0.04, "trimap_width": 2, "detectron2": True}}
    measures |= {"objects": True, "pixiou": True, "errors": True, "error_width": 2}
    settings = {"classes": 3, "ignore": 9, "allow_strays": True, **measures, **QUICK}
    # DAVIS's and detectron2's counts are for images alone.
    settings |= {"surface": True, "lesions": {"dilation": 1, "min_volume": 3}, "spacing": 0.7}
    ioulab.evaluate(
        truth[:2], {"images": prediction[:2]}, out=out / "flat", proposals=True, **settings
    )
    ioulab.evaluate(truth, prediction, out=out, **settings)
    for name in ("contour", "label-difference", "proposals"):
        shutil.move(out / f"flat/models/images/{name}.zarr", out / "models/prediction")
    return out / "models" / "prediction"


@pytest.mark.parametrize("measure", [LabelPairs, *MEASURES], ids=lambda measure: measure.name)
def test_a_measure(counted, measure):
    _, table = stored_table(counted / f"{measure.name.replace('pairs', 'counts')}.zarr")
    check(measure.name, measure.version, plain(table))


def test_the_decoding_of_masks(tmp_path):
    mask = blocky(np.random.default_rng(0), (30, 41), [0, 1, 2]).astype(np.uint8)
    (folder := tmp_path / "masks").mkdir()
    Image.fromarray(mask).save(folder / "grey.png")
    Image.fromarray(mask > 0).save(folder / "bits.png")
    Image.fromarray(mask.astype(np.uint16) * 300).save(folder / "deep.png")
    Image.fromarray(np.dstack([mask, 2 * mask, mask])).save(folder / "colours.bmp")
    tifffile.imwrite(folder / "void.tif", mask, extratags=[(42113, "s", 0, "2", True)])
    np.save(folder / "floats.npy", mask.astype(float))
    volume = nibabel.Nifti1Image(np.dstack([mask] * 5), np.diag([-1, 2, 3, 1]))
    nibabel.save(volume, folder / "flipped.nii.gz")
    nibabel.save(nibabel.Nifti1Image(np.dstack([mask] * 5), None), folder / "unplaced.nii")
    ioulab.evaluate(folder, folder, classes=3, allow_strays=True, out=tmp_path / "out", **QUICK)
    masks = read_all(Manifest.read(str(tmp_path / "out/truth/masks.zarr")))
    check("masks", decoding.VERSION, {n: [m.digest, m.grid, m.notes] for n, m in masks.items()})


def test_the_burning_and_placing_of_maps(tmp_path):
    shape, out = (60, 80), tmp_path / "out"
    truth = scenes.write_layer(tmp_path / "t.gpkg", scenes.random_shapes(0, 9, shape))
    image = scenes.write_raster(tmp_path / "image.tif", np.zeros(shape, np.uint8))
    coarse = scenes.patches(0, (30, 30), classes=2)
    found = scenes.write_raster(tmp_path / "p.tif", coarse, scenes.grid_at(1.3, 2.6, pixel=21))
    settings = {"binary": True, "align": "truth", "block_size": 25, **QUICK}
    ioulab.evaluate(truth, found, truth_options={"grid": image}, stores=out, **settings)
    for name, version, side in [
        ("burned polygons", layers.VERSION, "truth"),
        ("placed masks", placing.VERSION, "models/p"),
    ]:
        (mask,) = read_all(Manifest.read(str(out / side / "masks.zarr"))).values()
        check(name, version, [mask.digest, mask.grid])
    check("ground", Ground.version, plain(stored_table(out / "models/p/ground.zarr")[1]))


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_the_reading_and_matching_of_objects(tmp_path, task):
    sides = [tmp_path / "truth.json", tmp_path / "found.json"]
    for file, content in zip(sides, random_scene(3, masks=task != "boxes", images=12), strict=True):
        file.write_text(json.dumps(content))
    ioulab.evaluate(*sides, task=task, boundary=task != "boxes", out=tmp_path / "out", **QUICK)
    model = tmp_path / "out/models/found"
    check(task, ingest.VERSION, [objects_in(tmp_path / "out/truth"), objects_in(model)])
    tables = [stored_table(model / f"matched_{table}.zarr")[1] for table in matching.TABLES]
    check(f"matched {task}", matching.VERSION, list(map(plain, tables)))


def test_the_reading_of_boxes_in_text(tmp_path):
    box = "<bndbox><xmin>4</xmin><ymin>5</ymin><xmax>20</xmax><ymax>30</ymax></bndbox>"
    voc = f"<annotation><object><name>cat</name><difficult>1</difficult>{box}</object></annotation>"
    truth = write(tmp_path / "t", {"a.xml": voc})
    found = write(tmp_path / "p", {"a.txt": "cat 0.5 4 4 18 26"})
    settings = {"task": "boxes", "detection": {"box_format": "xyxy"}, **QUICK}
    ioulab.evaluate(truth, found, out=tmp_path / "out", **settings)
    sides = [objects_in(tmp_path / "out" / side) for side in ("truth", "models/p")]
    check("boxes in text", ingest.VERSION, sides)


def objects_in(side):
    store = Manifest.read(str(side / "objects.zarr"))
    return [plain(read_objects(store.location, shard.name).objects) for shard in store.shards]
