"""Usage: record_objects.py FOLDER

Runs the packages that score objects, and writes recorded_objects.json. FOLDER has a folder for each
release of Ultralytics. This runs in the environment that run.sh builds, and does not import ioulab.
"""

import contextlib
import importlib.metadata
import io
import json
import os
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import torch
from objects import SEEDS, WRITERS
from pycocotools import mask as coco_mask
from record import outcome
from sources import write_record

OPEN_IMAGES = "tf-models-research-object-detection"
# The first and the last release of each preset's range.
ULTRALYTICS = {
    "8.3": ("8.3.0", "8.4.36"),
    "8.4.37": ("8.4.37", "8.4.175"),
    "8.4.176": ("8.4.176", "8.4.190"),
}


def record(tools):
    """The scores of each tool, by the kind of files that it takes, on every seed."""
    warnings.simplefilter("ignore")
    # Names that NumPy has removed, and that these tools still use.
    np.float, np.int, np.bool, np.NAN, np.trapz = float, int, np.bool_, np.nan, np.trapezoid
    scores = {}
    for kind, tool in tools:
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
                WRITERS[kind](Path(folder), seed)
                found = {name: outcome(v.__float__) for name, v in tool(Path(folder)).items()}
            known = scores.setdefault(f"{kind} {seed}", {})
            assert all(known[name] == found[name] for name in known.keys() & found.keys())
            known |= found
    return scores


def lvis_scores(folder):
    from lvis import LVISEval

    has_masks = "segmentation" in json.loads((folder / "found.json").read_text())[0]
    sides = str(folder / "truth.json"), str(folder / "found.json")
    evaluation = LVISEval(*sides, "segm" if has_masks else "bbox")
    evaluation.run()
    keys = {"ap": "AP", "ap50": "AP50", "ap75": "AP75", "ar300": "AR@300"}
    keys |= {f"ap-{kind}": f"AP{kind[0]}" for kind in ("rare", "common", "frequent")}
    for size in ("small", "medium", "large"):
        keys |= {f"ap-{size}": f"AP{size[0]}", f"ar-{size}": f"AR{size[0]}@300"}
    results = {name: evaluation.results[key] for name, key in keys.items()}
    return {f"lvis-{name}": np.nan if v == -1 else v for name, v in results.items()}


def panoptic_figures(results):
    scores = {statistic: results["All"][statistic] for statistic in ("pq", "sq", "rq")}
    return scores | {"pq-things": results["Things"]["pq"], "pq-stuff": results["Stuff"]["pq"]}


def cityscapes_scores(folder):
    from cityscapesscripts.evaluation.evalPanopticSemanticLabeling import evaluatePanoptic
    from cityscapesscripts.preparation.createPanopticImgs import convert2panoptic

    arguments = []
    for side in (folder / "truth", folder / "found"):
        convert2panoptic(str(side), setNames=["val"])
        arguments += [f"{side}/cityscapes_panoptic_val.json", f"{side}/cityscapes_panoptic_val"]
    return panoptic_figures(evaluatePanoptic(*arguments, str(folder / "results.json")))


def open_images_scores(folder):
    # The evaluation itself is NumPy, and needs TensorFlow only to read a list of classes.
    for name in ("absl", "tensorflow", "tensorflow.compat", "tensorflow.compat.v1"):
        sys.modules[name] = mock.MagicMock()
    sys.modules["object_detection.protos"] = sys.modules["google.protobuf"] = mock.MagicMock()
    from object_detection.dataset_tools import oid_hierarchical_labels_expansion as expansion
    from object_detection.metrics import oid_challenge_evaluation_utils as tables
    from object_detection.utils import object_detection_evaluation as evaluation

    for kind, file in enumerate((folder / "truth.csv", folder / "labels.csv"), 1):
        if (hierarchy := folder / "hierarchy.json").exists():
            expansion.FLAGS = SimpleNamespace(
                json_hierarchy_file=hierarchy,
                annotation_type=kind,
                input_annotations=file.rename(folder / "narrow.csv"),
                output_annotations=file,
            )
            expansion.main(None)
    boxes, labels, found = (pd.read_csv(folder / f"{n}.csv") for n in ("truth", "labels", "found"))
    truth = pd.concat([boxes, labels.rename(columns={"Confidence": "ConfidenceImageLabel"})])
    ids = {name: id_ for id_, name in enumerate(sorted({*truth.LabelName, *found.LabelName}), 1)}
    categories = [{"id": id_, "name": name} for name, id_ in ids.items()]

    def score(evaluator):
        for image, rows in truth.groupby("ImageID"):
            true = tables.build_groundtruth_dictionary(rows, ids)
            predicted = tables.build_predictions_dictionary(found[found.ImageID == image], ids)
            for side in (true, predicted):  # pandas 3 gives read-only arrays, of any type if empty
                side |= {key: own.astype(int) for key, own in side.items() if "classes" in key}
            evaluator.add_single_ground_truth_image_info(image, true)
            evaluator.add_single_detected_image_info(image, predicted)
        return next(v for key, v in evaluator.evaluate().items() if "Precision/mAP" in key)

    return {
        "open-images-ap": score(evaluation.OpenImagesChallengeEvaluator(categories)),
        "open-images-v2-ap": score(evaluation.OpenImagesDetectionEvaluator(categories)),
    }


def ultralytics_tool(preset, release):
    """A function like the others here, which imports that release."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "ultralytics"]:
        del sys.modules[name]
    with (
        mock.patch.object(sys, "path", [f"{sys.argv[1]}/ultralytics-{release}", *sys.path]),
        mock.patch.object(importlib.metadata, "version", lambda _: "0.28.0"),  # of torchvision
    ):
        import ultralytics
        from ultralytics.engine.validator import BaseValidator
        from ultralytics.utils import metrics
    assert ultralytics.__version__ == release
    validator = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))

    def shapes(objects, has_masks):
        if has_masks:
            masks = [coco_mask.decode(own["segmentation"]).ravel() for own in objects]
            return torch.tensor(np.array(masks)).float()
        boxes = torch.tensor([own["bbox"] for own in objects]).float()
        return torch.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

    def scores(folder):
        truth, found = (json.loads((folder / f"{n}.json").read_text()) for n in ("truth", "found"))
        # Its converter drops crowds, and its NMS ranks the detections that pass this cut.
        truth = [own for own in truth["annotations"] if not own["iscrowd"]]
        found = [own for own in found if torch.tensor(own["score"]) > 0.001]
        found.sort(key=lambda own: (own["image_id"], -own["score"]))
        has_masks, hits = "segmentation" in found[0], []
        for image in sorted({own["image_id"] for own in found}):
            sides = [[own for own in side if own["image_id"] == image] for side in (truth, found)]
            if not sides[0]:
                hits.append(np.zeros((len(sides[1]), 10), bool))
                continue
            overlap = metrics.mask_iou if has_masks else metrics.box_iou
            ious = overlap(*(shapes(side, has_masks) for side in sides))
            true, predicted = (torch.tensor([own["category_id"] for own in side]) for side in sides)
            hits.append(BaseValidator.match_predictions(validator, predicted, true, ious).numpy())
        columns = ((found, "score"), (found, "category_id"), (truth, "category_id"))
        arrays = (np.array([own[key] for own in side]) for side, key in columns)
        aps = metrics.ap_per_class(np.concatenate(hits), *arrays, names={})[5]
        return {
            f"ultralytics-{preset}-ap": aps.mean(),
            f"ultralytics-{preset}-ap50": aps[:, 0].mean(),
        }

    return scores


def tools():
    yield from [("lvis", lvis_scores), ("cityscapes", cityscapes_scores)]
    for preset, releases in ULTRALYTICS.items():
        for tool in (ultralytics_tool(preset, release) for release in releases):
            yield from [("coco_boxes", tool), ("coco_masks", tool)]
    yield "open_images", open_images_scores


def main():
    versions = {
        n: importlib.metadata.version(n) for n in ("cityscapesscripts", "lvis", OPEN_IMAGES)
    }
    versions |= {f"ultralytics {own}": own for both in ULTRALYTICS.values() for own in both}
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": home}
        write_record("recorded_objects.json", versions, record(tools()))


if __name__ == "__main__":
    main()
