"""What each of the two processes of test_distributed.py does. It writes what it found as JSON."""

import datetime
import json
import sys
from pathlib import Path

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch.utils.data import DistributedSampler
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassJaccardIndex
from torchmetrics.segmentation import MeanIoU

import ioulab
from ioulab.torch import DetectionMetric, SegmentationMetric
from tests.training.lightning import Validated, loader, quiet_trainer
from tests.training.scenes import CLASSES, detections, streets

LOGITS, TARGET = streets()


class StartedAlready(LightningEnvironment):
    creates_processes_externally = True

    def local_rank(self):
        return torch.distributed.get_rank()


def segmentation(rank):
    def collection(ids):
        theirs = MulticlassJaccardIndex(CLASSES), MeanIoU(CLASSES, input_format="index")
        metrics = MetricCollection([SegmentationMetric(CLASSES), *theirs])
        for batch in torch.tensor(ids).split(3):
            metrics.update(LOGITS[batch].argmax(1), TARGET[batch], ids=batch)
        return metrics

    uneven = collection([*range(rank, 7, 2)])
    padded = collection([*DistributedSampler(TARGET, shuffle=False)])
    alone = SegmentationMetric(CLASSES, sync_on_compute=False)
    alone.update(LOGITS[rank::2], TARGET[rank::2])
    idle, on_step = SegmentationMetric(CLASSES), SegmentationMetric(CLASSES, dist_sync_on_step=True)
    if rank == 1:
        idle.update(LOGITS[:2], TARGET[:2])
    rounded, labels = SegmentationMetric(CLASSES), LOGITS[:1].argmax(1)
    labels[0, 0, 0] ^= rank  # as if rounding on another device had flipped a pixel
    rounded.update(labels, TARGET[:1], ids=[0])
    clashing = SegmentationMetric(CLASSES)
    clashing.update(LOGITS[[rank]], TARGET[[rank]], ids=[0])
    try:
        clash = clashing.compute()
    except ioulab.InputError as error:
        clash = str(error)
    return {
        "uneven": uneven.compute(),
        "padded": padded.compute(),
        "ids": padded["SegmentationMetric"].results().per_sample["prediction"]["id"],
        "alone": alone.compute()["torchmetrics-jaccard"],
        "one idle": idle.results().flat()["torchmetrics-jaccard"],
        "on step": on_step(LOGITS[[rank]], TARGET[[rank]])["torchmetrics-jaccard"],
        "rounded": rounded.compute()["torchmetrics-jaccard"],
        "ids of each process": clash,
    }


def detection(iou_type):
    preds, target = detections(0)
    metric = DetectionMetric(iou_type=iou_type)
    for ids in torch.tensor([*DistributedSampler(target)]).split(4):
        metric.update([preds[id_] for id_ in ids], [target[id_] for id_ in ids], ids=ids)
    return metric.compute()


def lightning():
    strategy = DDPStrategy(cluster_environment=StartedAlready(), process_group_backend="gloo")
    trainer = quiet_trainer(devices=2, strategy=strategy)
    return trainer.validate(Validated(), loader(LOGITS, TARGET), verbose=False)[0]


def main(rank, folder):
    patience = datetime.timedelta(minutes=4)
    meeting = (folder / "meeting").as_uri()
    torch.distributed.init_process_group("gloo", meeting, patience, world_size=2, rank=rank)
    found = segmentation(rank) | {name: detection(name) for name in ("bbox", "segm")}
    found["lightning"] = lightning()
    (folder / f"{rank}.json").write_text(json.dumps(found, default=float))


if __name__ == "__main__":
    # Forked, so that the two share the cost of the imports.
    torch.multiprocessing.start_processes(main, [Path(sys.argv[1])], nprocs=2, start_method="fork")
