"""A folder that holds every file that the manual's examples name."""

import numpy as np
import xarray as xr

import ioulab
from ioulab.onboarding.demo import write_demo
from tests.maps import scenes
from tests.support import random_masks, write_masks

CONFIG = "datasets: {tiny: {truth: TRUTH, classes: 4, models: {net: PRED}}}\n"
CLAIM = """\
format: 1
title: Our example
source: this test
overlaps: {ours: [[1, 4]]}
figures: {ours: {foreground-dataset: 0.25}}
"""
VOC_XML = """<annotation><size><width>8</width><height>8</height></size><object><name>cat</name>
<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></object></annotation>"""


def build(folder, data):
    write_demo(folder / "demo")
    truths, predictions = random_masks(0, 30)
    by_video = {f"video{index % 10}/{index}": mask for index, mask in enumerate(truths.values())}
    cities = {f"ulm/ulm_00000{i}_000019_gtFine_labelIds": [7, 8, 26, 0] for i in range(2)}
    masks = {
        "TRUTH": truths,
        "PRED": predictions,
        "masks": by_video,
        "proposals": by_video,
        "gtFine/val": cities,
        "predictions": {f"ulm_00000{i}_000019": [0, 1, 13, 13] for i in range(2)},
        "cells": {"a": [0, 1, 1, 2]},
        "predicted_cells": {"a": [0, 5, 5, 9]},
    }
    for name, own in masks.items():
        write_masks(folder / name, own)
    texts = {
        "config.yaml": CONFIG,
        "my-paper.yaml": CLAIM,
        "Annotations/a.xml": VOC_XML,
        "detections/a.txt": "0 0.9 1 1 5 5\n",
        "labelTxt/a.txt": "4 0 8 4 4 8 0 4 ship 0\n",
        "Task1_results/Task1_ship.txt": "a 0.9 4 1 8 4 4 8 0 4\n",
        "manifest.csv": "id,site,score,lon,lat\n"
        + "".join(f"{s},{'ab'[i % 2]},{i / 30},{i / 50},50\n" for i, s in enumerate(by_video)),
        "voc.names": "cat\ndog\n",
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    for name in ("truth", "unet"):
        xr.Dataset({"labels": (("y", "x"), np.tri(9, dtype=np.uint8))}).to_zarr(
            folder / f"{name}.zarr", zarr_format=2
        )
    demo = folder / "demo"
    ioulab.evaluate(
        demo / "data/truth",
        demo / "data/coarse",
        classes=6,
        ignore=255,
        out=demo / "results/streets",
    )
    _write_maps(folder)
    _link_real_data(folder, data)


def _write_maps(folder):
    shape = (40, 60)
    pixels = scenes.patches(0, shape)
    scenes.write_layer(folder / "buildings.gpkg", scenes.random_shapes(0, 4, shape))
    scenes.write_raster(folder / "buildings.tif", pixels % 2)
    scenes.write_raster(folder / "scene.tif", pixels)
    scenes.write_tiles(folder / "predicted_tiles", {(0, 0): pixels, (0, 30): pixels})


def _link_real_data(folder, data):
    coco, panoptic = data / "coco_val2014_100", data / "coco_panoptic_sample"
    links = {
        "DIR": data,
        "davis2016": data / "davis2016",
        "instances_val.json": coco / "instances_val2014_100.json",
        "results.json": coco / "instances_val2014_fakebbox100_results.json",
        "masks.json": coco / "instances_val2014_fakesegm100_results.json",
        "gt.zip": data / "scene_text/icdar2015/gt.zip",
        "submit.zip": data / "scene_text/icdar2015/pixellinkch4.zip",
        "buildings.csv": data / "spacenet2_sample/SN2_sample_truth.csv",
        "proposals.csv": data / "spacenet2_sample/SN2_sample_preds.csv",
        "deeplab.csv": data / "voc2012_confusion" / "deeplabv3plus_confusion_matrix.csv",
        "pspnet.csv": data / "voc2012_confusion" / "pspnet_confusion_matrix.csv",
    }
    for name in ("panoptic_val", "panoptic_results"):
        links |= {
            name: panoptic / "panoptic_examples",
            f"{name}.json": panoptic / "panoptic_examples.json",
        }
    for name, target in links.items():
        (folder / name).symlink_to(target)
