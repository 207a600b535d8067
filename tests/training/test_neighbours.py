"""The libraries around a training loop: Lightning, the trackers, and PyTorch's absence."""

import subprocess
import sys

import pytest
from torchmetrics.classification import MulticlassJaccardIndex

from ioulab.torch import DetectionMetric, SegmentationMetric
from tests.training.scenes import CLASSES, detections, streets

LOGITS, TARGET = streets()


@pytest.mark.filterwarnings("ignore:.*does not have many workers")
def test_lightning_logs_each_step_and_epoch():
    from tests.training.lightning import Validated, loader, quiet_trainer

    trainer = quiet_trainer(max_epochs=2)
    trainer.fit(Validated(), loader(LOGITS[:5], TARGET[:5]), loader(LOGITS, TARGET))
    logged = {"train_step": [3, 4], "train_epoch": range(5), "val/dataset": range(7)}
    for name, samples in logged.items():
        expected = MulticlassJaccardIndex(CLASSES)(LOGITS[samples], TARGET[samples])
        assert trainer.callback_metrics[name] == pytest.approx(expected)


def test_compute_logs_to_mlflow_and_tensorboard_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    import mlflow
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from torch.utils.tensorboard import SummaryWriter

    names = ["road & kerb", "..", "pole (thin)", "véhicule", "a/b"]
    pixels = SegmentationMetric(names, surface=True, boundary=True, by_class="iou")
    boxes = DetectionMetric(errors=True, by_class="coco-ap")
    pixels.update(LOGITS, TARGET)
    boxes.update(*detections(0))
    figures = pixels.compute() | boxes.compute()
    assert {"dataset", "hd95", "iou/road _ kerb", "coco-ap", "coco-ap-by-class/17"} < figures.keys()
    assert None in pixels.results().scores["prediction"].values()

    with mlflow.start_run() as run:
        mlflow.log_metrics(figures, step=3)
    assert mlflow.get_run(run.info.run_id).data.metrics == figures

    with SummaryWriter(tmp_path / "board") as writer:
        for name, value in figures.items():
            writer.add_scalar(name, value, 3)
    events = EventAccumulator(str(tmp_path / "board")).Reload()
    read = {name: events.Scalars(name)[0].value for name in events.Tags()["scalars"]}
    assert read == pytest.approx(figures, rel=1e-6)


def test_only_the_metrics_import_pytorch_and_without_it_they_name_the_extra():
    script = """
import sys, ioulab
for name in dir(ioulab):
    getattr(ioulab, name)
ioulab.Accumulator(2).update([[0, 1]], [[0, 1]])
assert not {"torch", "torchmetrics"} & sys.modules.keys()
sys.modules["torch"] = None
import ioulab.torch
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: ioulab.torch: needs the 'torch' extra" in done.stderr
