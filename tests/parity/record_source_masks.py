"""Usage: record_source_masks.py FOLDER

Runs the evaluators of label maps that FOLDER holds, and writes recorded_source_masks.json.
"""

import functools
import inspect
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
from cases import VOID, label_map_cases, long_series, patchworks
from PIL import Image
from record import labelled, outcome, tensors
from scipy import ndimage
from shapes import videos_with_proposals
from sources import Sources, write_record

SOURCES = Sources(sys.argv[1])
TENTHS = range(10, 101, 10)
module = functools.cache(SOURCES.module)


def save(path, mask):
    """With a palette, as VOC and DAVIS have it. Octave would take pure colours for single bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette([shade for value in range(256) for shade in (value, 99, 99)])
    image.save(path)


def hugging_face_scores(case):
    tool = module("evaluate", "metrics/mean_iou/mean_iou.py", ("datasets", "evaluate"))
    scores = tool.mean_iou(case.prediction, case.truth, case.classes, case.ignore)
    return {"hf-evaluate": lambda: scores["mean_iou"]}


def ade20k_scores(case):
    tool = module("sceneparsing", "evaluationCode/utils_eval.py")
    # Its classes count from 1, and 0 is void.
    truth, prediction = (np.where(m == VOID, 0, m + 1) for m in (case.truth, case.prediction))
    areas = [
        tool.intersectionAndUnion(*pair, case.classes)
        for pair in zip(prediction, truth, strict=True)
    ]
    shared, union = np.transpose(areas, (1, 0, 2))
    # This last step is in a comment of the tool.
    ious = shared.sum(0) / (np.spacing(1) + union).sum(0)
    return {"ade20k": ious.mean} if case.ignore == VOID else {}


def voc_scores(case):
    def score():
        with tempfile.TemporaryDirectory() as folder:
            for number, (truth, found) in enumerate(zip(case.truth, case.prediction, strict=True)):
                save(Path(folder, f"truth_{number}.png"), truth)
                # The devkit refuses a void prediction even where the truth is void.
                save(Path(folder, f"found_val_{number}.png"), np.where(truth == VOID, 0, found))
            Path(folder, "val.txt").write_text("".join(f"{n} 1\n" for n in range(len(case.truth))))
            code = f"""o.testset = 'val'; o.nclasses = {case.classes - 1};
                o.classes = repmat({{'class'}}, o.nclasses, 1); o.seg.imgsetpath = '%s.txt';
                o.seg.clsimgpath = 'truth_%s.png'; o.seg.clsrespath = '%s_%s_%s.png';
                [~, percent] = VOCevalseg(o, 'found'); score = percent / 100"""
            return SOURCES.octave("VOCdevkit", code, folder)

    return {"voc": score} if case.ignore == VOID else {}


def detectron2_scores(case):
    unused = ("detectron2", "detectron2.data", "detectron2.utils.comm", "detectron2.utils.file_io")
    unused += ("detectron2.evaluation", "detectron2.evaluation.evaluator")
    # The evaluator's base class comes from a stand-in, but must be a real class.
    with mock.patch.object(mock.MagicMock, "DatasetEvaluator", object, create=True):
        tool = module("detectron2", "detectron2/evaluation/sem_seg_evaluation.py", unused)
    names, images = list(map(str, range(case.classes))), range(len(case.truth))
    tool.DatasetCatalog.get = lambda _: [{"file_name": i, "sem_seg_file_name": i} for i in images]
    tool.MetadataCatalog.get = lambda _: SimpleNamespace(
        stuff_classes=names, ignore_label=case.ignore
    )

    @functools.cache
    def results():
        evaluator = tool.SemSegEvaluator(
            "", distributed=False, sem_seg_loading_fn=lambda i, dtype: case.truth[i].astype(dtype)
        )
        evaluator.reset()
        one_hot = torch.nn.functional.one_hot(tensors(case)[0], case.classes).permute(0, 3, 1, 2)
        evaluator.process([{"file_name": i} for i in images], [{"sem_seg": s} for s in one_hot])
        return {name: percent / 100 for name, percent in evaluator.evaluate()["sem_seg"].items()}

    return {
        "detectron2": lambda: results()["mIoU"],
        "detectron2-fwiou": lambda: results()["fwIoU"],
        "detectron2-boundary": lambda: np.nanmean([results()[f"BoundaryIoU-{n}"] for n in names]),
    }


def wang_scores(case):
    tool = module("JDTLosses", "metrics/accuracy_metric.py")
    prediction, truth = tensors(case)
    prediction = torch.where(truth == case.ignore, 0, prediction)

    def score(figure, binary=False):
        metric = tool.AccuracyMetric(
            q=5, binary=binary, num_classes=case.classes, ignore_index=case.ignore
        )
        metric.add(prediction, truth)
        # A class that no truth has leaves the tool's placeholder of a million in the tails.
        return percent / 100 if (percent := metric.value()[figure]) <= 100 else np.nan

    figures = {"wang-dataset": "mIoUD"}
    for name, figure in (("wang-image", "mIoUI"), ("wang-class", "mIoUC")):
        figures |= {name: figure, f"{name}-worst-5": f"{figure}5", f"{name}-qbar": f"{figure}Q"}
    scores = {name: functools.partial(score, figure) for name, figure in figures.items()}
    binary = {"wang-image-binary": lambda: score("mIoUI", binary=True)}
    return scores | (binary if case.classes == 2 else {})


def wang_instance_scores(case):
    tool = module("JDTLosses-release", "metrics/miouk_metric.py")
    prediction, truth = tensors(case)
    prediction = torch.where(truth == case.ignore, 0, prediction)
    ids, files = np.zeros_like(case.truth), list(map(str, range(len(case.truth))))
    annotations = [{"file_name": file, "segments_info": []} for file in files]
    for image, own_ids, annotation in zip(case.truth, ids, annotations, strict=True):
        for label in set(range(case.classes)) - {case.ignore}:
            regions, count = ndimage.label(image == label, np.ones((3, 3)))
            for region in range(1, count + 1):
                own_ids[regions == region] = id_ = own_ids.max() + 1
                annotation["segments_info"].append({"id": id_, "category_id": label})

    def score(*tails):
        positions = {file: at for at, file in enumerate(files)}
        metric = tool.mIoUKMetric(annotations, positions, case.classes, case.ignore)
        metric.add(prediction, truth, torch.tensor(ids), files, files)
        return np.mean([metric.value(q)[f"mIoUK{q}"] for q in tails]) / 100

    return {
        "wang-instance": lambda: score(""),
        "wang-instance-worst-5": lambda: score(5),
        "wang-instance-qbar": lambda: score(*TENTHS),
    }


def lavt_scores(case):
    unused = ("bert", "bert.modeling_bert", "torchvision", "lib", "transforms", "utils")
    tool, figures = module("LAVT-RIS", "test.py", unused), {}
    tool.utils.MetricLogger().log_every = lambda samples, *_: samples
    # It prints two decimals and returns nothing, so its variables are read as it prints.
    tool.print = lambda *_: figures.update(inspect.currentframe().f_back.f_locals)
    words = torch.zeros(1, 1, 1, 1)
    samples = [
        (torch.tensor(p)[None], torch.tensor(t)[None], words, words) for t, p in labelled(case)
    ]
    model = mock.Mock(side_effect=lambda found, *_, **__: torch.stack([1 - found, found], 1))
    tool.evaluate(model, samples, mock.MagicMock(), "cpu")
    return {
        "lavt-miou": lambda: figures["mIoU"],
        "lavt-oiou": lambda: figures["cum_I"] / figures["cum_U"],
    }


def lisa_scores(case):
    unused = ("deepspeed", "transformers", "peft", "torch.utils.tensorboard", "model")
    tool = module("LISA", "train_ds.py", (*unused, "model.LISA", "model.llava", "utils.dataset"))
    tool.dict_to_cuda = dict
    samples = [
        {"images": p, "images_clip": p, "pred_masks": [p[None]], "gt_masks": [t[None]]}
        for p, t in zip(*tensors(case), strict=True)
    ]
    count = torch.histc  # which takes whole numbers only on a GPU
    with (
        mock.patch.object(torch, "histc", lambda values, **bins: count(values.float(), **bins)),
        mock.patch.object(torch.distributed, "all_reduce"),
    ):
        options = SimpleNamespace(precision="fp32", local_rank=1)
        giou, ciou = tool.validate(samples, mock.Mock(side_effect=dict), 0, None, options)
    return {"lisa-giou": lambda: giou, "lisa-ciou": lambda: ciou}


def davis_scores(videos):
    tool, scores = module("davis2017-evaluation", "davis2017/evaluation.py"), {}
    for name, task, truths, side in (
        ("davis", "semi-supervised", "Annotations", 1),
        ("davis-unsupervised", "unsupervised", "Annotations_unsupervised", 2),
    ):
        with tempfile.TemporaryDirectory() as folder:
            for video, sides in videos.items():
                for frame, masks in enumerate(zip(*sides, strict=True)):
                    save(Path(folder, truths, "480p", video, f"{frame:05}.png"), masks[0])
                    save(Path(folder, "found", video, f"{frame:05}.png"), masks[side])
            Path(folder, "ImageSets/2017").mkdir(parents=True)
            Path(folder, "ImageSets/2017/val.txt").write_text("\n".join(videos))
            evaluation = tool.DAVISEvaluation(folder, task, "val", codalab=True)
            by_object = evaluation.evaluate(f"{folder}/found")
        for letter, prefix in (("J", name), ("F", f"{name}-f")):
            for key, suffix in (("M", ""), ("R", "-recall"), ("D", "-decay")):
                scores[prefix + suffix] = np.mean(by_object[letter][key])
        scores[f"{name}-jf"] = (scores[name] + scores[f"{name}-f"]) / 2
    return {name: round(score, 9) for name, score in scores.items()}


def main():
    warnings.simplefilter("ignore")
    general = [hugging_face_scores, ade20k_scores, voc_scores, detectron2_scores]
    general += [wang_scores, wang_instance_scores]
    scores = {}
    for name, case in (label_map_cases() | long_series()).items():
        tools = general + [lavt_scores, lisa_scores] * (case.classes == 2)
        scores[name] = {k: outcome(v) for tool in tools for k, v in tool(case).items()}
    for name, case in patchworks().items():
        scores[name] = {k: outcome(v) for k, v in detectron2_scores(case).items()}
    scores |= {f"videos {seed}": davis_scores(videos_with_proposals(seed)) for seed in range(4)}
    write_record("recorded_source_masks.json", SOURCES.versions, scores)


if __name__ == "__main__":
    main()
