"""A Lightning module whose inputs are already its logits."""

import torch
from pytorch_lightning import LightningModule, Trainer
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import MetricCollection

from ioulab.torch import SegmentationMetric
from tests.training.scenes import CLASSES


class Validated(LightningModule):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(()))
        self.train_iou = SegmentationMetric(CLASSES)["dataset"]
        self.metrics = MetricCollection([SegmentationMetric(CLASSES)], prefix="val/")

    def training_step(self, batch):
        logits, target, _ = batch
        self.train_iou(logits * self.scale, target)
        self.log("train", self.train_iou, on_step=True, on_epoch=True)
        return torch.nn.functional.cross_entropy(logits * self.scale, target)

    def validation_step(self, batch):
        logits, target, ids = batch
        self.metrics.update(logits * self.scale, target, ids=ids)

    def on_validation_epoch_end(self):
        self.log_dict(self.metrics.compute(), sync_dist=True)
        self.metrics.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def loader(logits, target):
    return DataLoader(TensorDataset(logits, target, torch.arange(len(target))), batch_size=3)


def quiet_trainer(**options):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    return Trainer(accelerator="cpu", enable_checkpointing=False, **quiet, **options)
