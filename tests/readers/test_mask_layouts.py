"""Samples that are several files or part of one, and files that are left out."""

import itertools
import json
import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from ioulab.config.source import Source
from ioulab.counting.runs import NO_PREDICTION
from ioulab.readers.layouts.listing import list_masks
from ioulab.readers.masks import open_mask
from tests.readers.support import (
    advised,
    archive,
    blobs,
    command,
    dense,
    evaluated,
    picture_bytes,
    refusal,
    save_nifti,
    saved,
    score,
    warnings_of,
)
from tests.support import write_masks

IMAGE = blobs((6, 9), 3)
VOLUME = blobs((12, 10, 11), 3)


def masks_of(path, **settings):
    """Each sample as a worker would read it."""
    source = Source(path=path, **settings)
    entries = pickle.loads(pickle.dumps(list_masks(source).entries))
    return {name: dense(open_mask(entry.examine(), source)) for name, entry in entries.items()}


def stamps_of(path, **settings):
    entries = list_masks(Source(path=path, **settings)).entries
    return {name: entry.examine().stamp for name, entry in entries.items()}


def said_of(path, **settings):
    return " ".join(list_masks(Source(path=path, **settings)).notes)


def empty_files(folder, *names):
    for name in names:
        saved(folder / name, b"")
    return folder


def kaggle(mask, order="F"):
    """Pixels are numbered from 1, from top to bottom and then from left to right."""
    words, position = [], 1
    for value, run in itertools.groupby(mask.ravel(order)):
        length = len(list(run))
        words += [position, length] * bool(value)
        position += length
    return " ".join(map(str, words))


def table(folder, *rows):
    return saved(folder / "train.csv", "\n".join(rows).encode())


@pytest.mark.parametrize(
    "rows",
    [
        [
            "ImageId,EncodedPixels",
            f"a.jpg,{kaggle(IMAGE == 1)}",
            f"a.jpg,{kaggle(IMAGE == 2)}",
            "b.jpg,",
        ],
        ["img,rle_mask", f"a,{kaggle(IMAGE > 0)}", "b, -1"],
        ["id;predicted", f'a;"{[int(n) for n in kaggle(IMAGE > 0).split()]}"', "b;[]"],
    ],
)
def test_run_lengths_of_one_class(tmp_path, rows):
    masks = masks_of(table(tmp_path, *rows), sizes="9x6")
    assert list(masks) == ["a", "b"]
    assert_array_equal(masks["a"], IMAGE > 0)
    assert_array_equal(masks["b"], np.zeros((6, 9)))


@pytest.mark.parametrize(
    ("header", "row", "names", "settings"),
    [
        ("ImageId,ClassId,EncodedPixels", "a.jpg,{},{}", "12", {}),
        ("ImageId,ClassId,EncodedPixels", "a.jpg,{},{}", "01", {}),
        ("ImageId_ClassId,EncodedPixels", "a.jpg_{},{}", "12", {}),
        ("Image_Label,EncodedPixels", "a.jpg_{},{}", ["big_fish", "Sugar"], {}),
        (
            "id,class,segmentation",
            "a,{},{}",
            ["stomach", "bowel"],
            {"labels": ["Stomach", "bowel"]},
        ),
    ],
)
def test_run_lengths_of_several_classes(tmp_path, header, row, names, settings):
    rows = [row.format(name, kaggle(n == IMAGE)) + ",6,9" for n, name in enumerate(names, 1)]
    path = table(tmp_path, header + ",Height,Width", *rows[::-1])
    assert_array_equal(masks_of(path, **settings)["a"], IMAGE)
    is_renumbered = names != "12" and not settings
    assert (f"{names[0]} is 1" in said_of(path, **settings)) == is_renumbered


def test_the_order_of_run_lengths_is_said_until_it_is_declared(tmp_path):
    path = table(tmp_path, "id,rle", f"a,{kaggle(IMAGE > 0, 'C')}")
    order = advised(said_of(path, sizes="9x6"), "run_order")
    assert_array_equal(masks_of(path, sizes="9x6", **order)["a"], IMAGE > 0)
    assert not said_of(path, sizes="9x6", **order)


def test_run_lengths_take_their_sizes_from_photographs_or_masks(tmp_path):
    path = table(tmp_path, "id,rle", f"a.jpg,{kaggle(IMAGE > 0)}", f"b.jpg,{kaggle(IMAGE.T > 0)}")
    assert "declare this source's 'sizes'" in refusal(masks_of, path)
    for name, mask in (("a", IMAGE), ("b", IMAGE.T)):
        saved(tmp_path / f"photos/{name}.jpg", picture_bytes(np.dstack([mask] * 3), "JPEG"))
    predictions = write_masks(tmp_path / "masks", {"a_pred": IMAGE > 0, "b_pred": IMAGE.T > 0})
    packed = archive(tmp_path / "train.csv.zip", {"train.csv": path.read_bytes()})
    for truth, sizes in ((path, tmp_path / "photos"), (packed, predictions)):
        assert score({"path": truth, "sizes": sizes}, predictions, binary=True) == 1
    sized = Source(path=path).sized_like(Source(path=predictions))
    assert score(sized, predictions, binary=True) == 1


def test_only_the_changed_rows_of_a_table_get_a_new_stamp(tmp_path):
    before = stamps_of(table(tmp_path, "id,rle", "a,1 2", "b,3 4"), sizes="9x6")
    after = stamps_of(table(tmp_path, "id,rle", "a,1 2", "b,3 5"), sizes="9x6")
    assert (after["a"] == before["a"], after["b"] == before["b"]) == (True, False)
    assert stamps_of(tmp_path / "train.csv", sizes="6x9")["a"] != after["a"]


def test_a_cell_of_very_many_runs(tmp_path):
    mask = blobs((500, 400), 2)
    assert len(kaggle(mask)) > 2**17
    assert_array_equal(
        masks_of(table(tmp_path, "id,rle", f"a,{kaggle(mask)}"), sizes="400x500")["a"], mask
    )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["id,rle", "a,0 2"], "starts at 0"),
        (["id,rle", "a,1 2 3"], "not pairs"),
        (["id,rle", "a,1 x"], "not pairs"),
        (["id,rle", "a,20 2 4 2"], "from the run before"),
        (["id,rle", "a,50 6"], "ends at pixel 55"),
        (["id,rle", ",1 2"], "names no image"),
        (["id,class,rle", "a,1,1 2", "a,,4 2"], "no class"),
        (["id,rle", "a.jpg,1 2", "a.png,1 2"], "same sample id"),
        (["id,xmin", "a,1"], "--task boxes"),
    ],
)
def test_run_lengths_that_are_refused(tmp_path, rows, words):
    assert words in refusal(masks_of, table(tmp_path, *rows), sizes="9x6")


def coco(folder, annotations, ids=(3, 7)):
    document = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "height": 6, "width": 9} for n in (1, 2)],
        "categories": [
            {"id": n, "name": name} for n, name in zip(ids, ("dog", "cat"), strict=True)
        ],
        "annotations": [{"id": n, "image_id": 1, **own} for n, own in enumerate(annotations)],
    }
    return saved(folder / "truth.json", json.dumps(document).encode())


def coco_runs(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


OBJECTS = [
    {"category_id": 7, "segmentation": [[1, 1, 8, 1, 4, 5], [0, 4, 2, 4, 2, 6]]},
    {"category_id": 3, "segmentation": coco_runs(IMAGE == 1)},
    {"category_id": 7, "segmentation": {"size": [6, 9], "counts": [0, 3, 40, 11]}, "iscrowd": 1},
]


def test_coco_as_label_maps_is_what_pycocotools_draws(tmp_path):
    path, expected, bits = coco(tmp_path, OBJECTS), np.zeros((6, 9), int), 0
    oracle = COCO(path)
    for annotation in oracle.anns.values():
        drawn = oracle.annToMask(annotation)
        expected[drawn > 0] = annotation["category_id"]
        bits = bits | drawn << (annotation["category_id"] == 3)
    assert_array_equal(masks_of(path)["1"], expected)
    predictions = write_masks(tmp_path / "masks", {"1": expected, "2": expected * 0})
    document, model = evaluated(path, predictions, classes=8)
    warnings = " ".join(document["warnings"])
    assert model["scores"]["dataset"] == 1
    assert "overlap" in warnings and "crowd" in warnings
    settings = {"labels": ["cat", "dog"], **advised(warnings, "channels")}
    assert_array_equal(masks_of(path, **settings)["1"], bits)


def test_a_coco_category_0_is_not_background_and_an_ignored_object_is_void(tmp_path):
    objects = [{"category_id": n, "segmentation": coco_runs(n + 1 == IMAGE)} for n in (0, 1)]
    path = coco(tmp_path, objects, ids=(0, 1))
    assert_array_equal(masks_of(path)["1"], IMAGE)
    assert "dog is 1, cat is 2" in said_of(path)
    path = coco(tmp_path, [objects[0], objects[1] | {"ignore": 1}], ids=(0, 1))
    assert_array_equal(masks_of(path)["1"], np.where(IMAGE == 2, NO_PREDICTION, IMAGE.astype(int)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"segmentation": []}, "--task boxes"),
        ({"segmentation": coco_runs(IMAGE.T > 0)}, "its size is [9, 6]"),
        ({"segmentation": {"size": [6, 9], "counts": [5, 5]}}, "do not add up"),
        ({"image_id": 9}, "image 9, which it does not list"),
        ({"category_id": 9}, "category 9, which it does not list"),
        ({"segments_info": []}, "--task panoptic"),
    ],
)
def test_coco_that_is_refused(tmp_path, change, words):
    assert words in refusal(masks_of, coco(tmp_path, [OBJECTS[0] | change]))


def organs(folder, volumes, names=("liver", "spleen")):
    for case, volume in volumes.items():
        (folder / case / "segmentations").mkdir(parents=True)
        for label, name in enumerate(names, 1):
            mask = np.uint8(volume == label)
            save_nifti(folder / case / "segmentations" / f"{name}.nii.gz", mask)
    return folder


def test_a_file_for_each_organ(tmp_path):
    volumes = {"s01": VOLUME, "s02": VOLUME[::-1]}
    truth = organs(tmp_path / "truth", volumes)
    layout = advised(warnings_of(truth, truth), "layout")
    assert not said_of(truth, layout="file-per-sample")
    (tmp_path / "merged").mkdir()
    for case, volume in volumes.items():
        save_nifti(tmp_path / "merged" / f"{case}.nii.gz", volume)
    assert score({"path": truth, **layout}, tmp_path / "merged", classes=3) == 1
    assert score({"path": truth / "s01", **layout}, tmp_path / "merged/s01.nii.gz", classes=3) == 1
    before = stamps_of(truth, **layout)
    (truth / "s02/segmentations/liver.nii.gz").unlink()
    after = stamps_of(truth, **layout)
    assert (after["s01"] == before["s01"], after["s02"] == before["s02"]) == (True, False)
    assert_array_equal(masks_of(truth, **layout)["s02"], (VOLUME[::-1] == 2) * 2)
    assert "no file for some classes" in warnings_of({"path": truth, **layout}, tmp_path / "merged")


def test_sides_with_other_organs_are_not_numbered_apart(tmp_path):
    truth = organs(tmp_path / "truth", {"s01": VOLUME})
    prediction = organs(tmp_path / "prediction", {"s01": VOLUME // 2}, ["spleen"])
    sides = [{"path": path, "layout": "file-per-class"} for path in (truth, prediction)]
    message = refusal(score, *sides)
    assert "spleen is 1 here and 2 there" in message
    _, model = evaluated(*(side | advised(message, "labels") for side in sides), classes=3)
    assert model["per_class"]["dataset"][1:] == [0, 1]


@pytest.mark.parametrize("pattern", ["a/{}", "{}/a", "a_{}", "{}-a"])
def test_the_class_may_be_anywhere_in_a_path(tmp_path, pattern):
    names = {"disc": IMAGE > 0, "disc_cup": IMAGE == 2, "other": IMAGE}
    write_masks(tmp_path, {pattern.format(name): mask * 100 for name, mask in names.items()})
    settings = {"layout": "file-per-class", "labels": ["disc", "disc_cup"]}
    assert_array_equal(masks_of(tmp_path, **settings)["a"], IMAGE)
    assert pattern.format("other") in said_of(tmp_path, **settings)
    sets = masks_of(tmp_path, channels="overlapping", **settings)["a"]
    assert_array_equal(sets, np.array([0, 1, 3])[IMAGE])


def test_class_files_of_different_sizes(tmp_path):
    write_masks(tmp_path, {"a/cup": IMAGE, "a/disc": IMAGE.T})
    assert "another size or grid" in refusal(masks_of, tmp_path, layout="file-per-class")


@pytest.mark.parametrize(
    "names",
    [["00000", "00001"], ["frame_1", "frame_2"], ["a", "b"], ["mask"], ["img1_left", "img1_right"]],
)
def test_frames_are_not_taken_for_classes(tmp_path, names):
    assert not said_of(empty_files(tmp_path, *(f"{d}/{n}.png" for d in "xyz" for n in names)))


def test_a_folder_of_slices_is_one_volume(tmp_path):
    slices = {f"ct1/masks/liver_{n}": mask for n, mask in enumerate(VOLUME)}
    truth = {"path": write_masks(tmp_path / "truth", slices), "layout": "slices"}
    assert_array_equal(masks_of(**truth)["ct1"], VOLUME)
    assert not said_of(**truth)
    (tmp_path / "volumes").mkdir()
    save_nifti(tmp_path / "volumes/ct1.nii.gz", VOLUME.T)
    order = advised(refusal(score, truth, tmp_path / "volumes", classes=3), "transpose")
    assert score(truth | order, tmp_path / "volumes", classes=3) == 1
    (tmp_path / "truth/ct1/masks/liver_4.png").unlink()
    assert "some may be missing" in said_of(**truth)
    write_masks(tmp_path / "truth", {"ct1/masks/liver_4": IMAGE})
    assert "liver_4.png: has the shape (6, 9)" in refusal(masks_of, **truth)


def test_a_second_mask_of_a_sample(tmp_path):
    masks = {"b (4)": IMAGE * 40, "b (4)_mask": IMAGE == 1, "b (4)_mask_1": IMAGE == 2}
    masks |= {"b (5)": IMAGE * 40, "b (5)_mask": IMAGE == 1}
    truth = {"path": write_masks(tmp_path / "truth", masks), "suffix": "_mask"}
    prediction = write_masks(tmp_path / "prediction", {"b (4)": IMAGE > 0, "b (5)": IMAGE == 1})
    warning = warnings_of(truth, prediction, binary=True)
    assert "b (4)_mask_1.png" in warning
    merging = truth | advised(warning, "layout")
    assert score(merging, prediction, binary=True) == 1
    assert not said_of(**merging)


@pytest.mark.parametrize(
    ("names", "settings", "left_out"),
    [
        (["a_mask.png", "a.jpg", "images/a.png", "a_t1.nii"], {"suffix": "_mask"}, None),
        (["c1/mask.png", "c1/image.png"], {"suffix": "mask"}, None),
        (["gt_1.png", "img_1.png"], {"prefix": "gt_"}, None),
        (["a.npz", "a.pkl", "a.mat", "plans.json", "notes.csv"], {}, None),
        (["a_mask.png", "b_msak.png"], {"suffix": "_mask"}, "b_msak.png"),
        (["a_mask.png", "a.png", "b.png"], {"suffix": "_mask.png"}, "b.png"),
        (["a_mask.png", "a_mask2.png"], {"suffix": "_mask.png"}, "a_mask2.png"),
        (["a.png", "b.dcm"], {}, "b.dcm"),
        (["a.png", "color150.mat"], {}, "color150.mat"),
    ],
)
def test_files_that_are_left_out(tmp_path, names, settings, left_out):
    listing = list_masks(Source(path=empty_files(tmp_path, *names), **settings))
    assert [entry.name for entry in listing.entries.values()] == names[:1]
    assert [
        f"left out: {left_out}" in note or f"format: {left_out}" in note for note in listing.notes
    ] == [True] * bool(left_out)


def test_check_reads_samples_that_are_not_files(tmp_path):
    masks = write_masks(tmp_path / "masks", {"1": IMAGE > 0, "2": IMAGE > 0})
    runs = table(tmp_path, "id,rle,h,w", *(f"{n},{kaggle(IMAGE > 0)},6,9" for n in "12"))
    classes = write_masks(tmp_path / "classes", {f"{n}/disc": IMAGE > 0 for n in "12"})
    layout = "--set", "truth.layout=file-per-class"
    for truth, *options in ([runs], [coco(tmp_path, OBJECTS)], [classes, *layout]):
        output, error = command("check", truth, masks, "--binary", *options)
        assert "Nothing found would stop" in output and not error


def test_a_brush_export_of_label_studio_is_named(tmp_path):
    empty_files(tmp_path, *(f"task-1-annotation-1-by-1-tag-tree-{n}.png" for n in range(2)))
    assert "Label Studio" in refusal(said_of, tmp_path)
    assert len(list_masks(Source(path=tmp_path, suffix="")).entries) == 2


def test_settings_that_a_kind_of_source_has_no_use_for(tmp_path):
    folder = empty_files(tmp_path / "masks", "a.png")
    assert "'run_order' does not apply" in said_of(folder, run_order="rows")
    assert "'threshold' does not apply" in said_of(coco(tmp_path, OBJECTS), threshold=0.5)


@pytest.mark.parametrize("layout", [None, "file-per-class", "slices"])
def test_listing_examines_no_file(tmp_path, monkeypatch, layout):
    empty_files(tmp_path, "a/1.tif", "a/1.tif.msk", "a/2.png", "a/3.dcm")
    stat, examined = os.stat, []
    monkeypatch.setattr(os, "stat", lambda path, **k: examined.append(path) or stat(path, **k))
    assert list_masks(Source(path=tmp_path, layout=layout)).entries
    assert [path for path in examined if str(path).startswith(f"{tmp_path}/a/")] == []


def test_exports_that_are_not_coco_are_named(tmp_path):
    via = {"a.jpg1": {"filename": "a.jpg", "regions": [{"shape_attributes": {}}]}}
    assert "(VIA)" in refusal(said_of, saved(tmp_path / "via.json", json.dumps(via).encode()))
    for name in "ab":
        saved(tmp_path / f"ann/{name}.jpg.json", b'{"objects": [{"classTitle": "cat"}]}')
    assert "Supervisely" in refusal(said_of, tmp_path / "ann")


def test_run_lengths_take_their_sizes_from_the_other_side(tmp_path):
    runs = table(tmp_path, "ImageId,EncodedPixels", f"a.jpg,{kaggle(IMAGE > 0)}")
    masks = write_masks(tmp_path / "masks", {"a": IMAGE > 0})
    assert score(runs, masks, binary=True) == score(masks, runs, binary=True) == 1
    assert "'sizes'" in refusal(score, runs, masks, binary=True, resize="nearest")


@pytest.mark.parametrize("task", ["semantic", "instances"])
def test_a_row_of_totals_is_no_image(tmp_path, task):
    path = table(tmp_path, "id,rle,height,width", f"a,{kaggle(IMAGE > 0)},6,9", "Total,,,")
    document, model = evaluated(path, path, task=task, binary=True)
    assert model["samples"] == 1
    assert "line 3 is taken for a row of totals" in " ".join(document["warnings"])
