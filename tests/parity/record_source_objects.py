"""Usage: record_source_objects.py FOLDER

Runs the evaluators of objects that FOLDER holds, and writes recorded_source_objects.json.
"""

import multiprocessing.dummy
import sys
from unittest import mock

import numpy as np
from objects import CLASSES
from record_objects import panoptic_figures, record
from sources import Sources, write_record

SOURCES = Sources(sys.argv[1])


def has_countable_truth(folder, name):
    marks = f"<name>{name}</name><pose>Left</pose><truncated>0</truncated><difficult>0<"
    return any(marks in file.read_text() for file in folder.glob("Annotations/*"))


def devkit_scores(folder):
    # Unlike MATLAB, Octave needs the second column that the devkit asks for.
    ids = (folder / "val.txt").read_text().split()
    (folder / "val.list").write_text("".join(f"{id_} 1\n" for id_ in ids))

    def aps(devkit):
        options = """tic; o.testset = 'val'; o.minoverlap = 0.5; o.imgsetpath = '%s.list';
            o.annopath = 'Annotations/%s.xml'; o.annocachepath = '%s.mat';
            o.detrespath = 'results/%s_det_val_%s.txt';"""
        calls = (f"[~, ~, score] = VOCevaldet(o, 'comp3', '{name}', false)" for name in CLASSES)
        return np.array([SOURCES.octave(devkit, options + call, folder) for call in calls])

    # The devkit scores one class at a time. Our general presets leave out those without truth.
    has_truth, later = [has_countable_truth(folder, name) for name in CLASSES], aps("VOCdevkit")
    return {
        "vocdevkit-ap": later.mean(),
        "voc2012-ap": later[has_truth].mean(),
        "voc2007-ap": aps("VOCdevkit-2007")[has_truth].mean(),
    }


def detectron2_scores(folder):
    unused = ("detectron2", "detectron2.data", "detectron2.utils", "detectron2.utils.file_io")
    unused += ("detectron2.evaluation", "detectron2.evaluation.evaluator")
    tool = SOURCES.module("detectron2", "detectron2/evaluation/pascal_voc_evaluation.py", unused)
    tool.PathManager.open = open
    paths = (f"{folder}/results/comp3_det_val_{{}}.txt", f"{folder}/Annotations/{{}}.xml")
    return {
        f"detectron2-voc{year}-ap": np.mean(
            [tool.voc_eval(*paths, folder / "val.txt", n, 0.5, year == 2007)[2] for n in CLASSES]
        )
        for year in (2007, 2012)
    }


def panoptic_scores(folder):
    from boundary_iou.coco_panoptic_api import evaluation as boundary
    from panopticapi.evaluation import pq_compute

    files = str(folder / "truth.json"), str(folder / "found.json")
    with_bands = boundary.pq_compute(*files, iou_type="boundary")
    return panoptic_figures(pq_compute(*files)) | {"boundary-pq": with_bands["All"]["pq"]}


def boundary_ap_scores(folder):
    from boundary_iou.coco_instance_api.coco import COCO
    from boundary_iou.coco_instance_api.cocoeval import COCOeval

    truth = COCO(str(folder / "truth.json"), get_boundary=True)
    evaluation = COCOeval(truth, truth.loadRes(str(folder / "found.json")), "boundary")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return {"boundary-ap": evaluation.stats[0]}


def main():
    sys.path += [str(SOURCES.path(name)) for name in ("panopticapi", "boundary-iou-api")]
    tools = [("voc", devkit_scores), ("voc", detectron2_scores)]
    tools += [("panoptic", panoptic_scores), ("coco_masks", boundary_ap_scores)]
    with mock.patch.object(multiprocessing, "Pool", multiprocessing.dummy.Pool):
        scores = record(tools)
    write_record("recorded_source_objects.json", SOURCES.versions, scores)


if __name__ == "__main__":
    main()
