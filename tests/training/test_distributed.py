"""Two real processes, which meet through a file and talk by gloo on the loopback interface."""

import json
import os
import subprocess
import sys

import pytest
from torchmetrics.classification import MulticlassJaccardIndex
from torchmetrics.segmentation import MeanIoU

from tests.support import ROOT
from tests.training.recorded import assert_as_recorded
from tests.training.scenes import CLASSES, streets

LOGITS, TARGET = streets()


def jaccard(samples):
    return pytest.approx(MulticlassJaccardIndex(CLASSES)(LOGITS[samples], TARGET[samples]).item())


def test_two_processes_with_an_uneven_last_batch(tmp_path):
    # Lightning would look for a free port, though the processes have met by then.
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "MASTER_PORT": "0"}
    command = [sys.executable, "-m", "tests.training.ranks", tmp_path]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=300)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first.pop("alone") == jaccard([0, 2, 4, 6])
    assert second.pop("alone") == jaccard([1, 3, 5])
    assert first == second

    everything = [*range(7)]
    mean_iou = MeanIoU(CLASSES, input_format="index")(LOGITS.argmax(1), TARGET)
    for case in ("uneven", "padded"):
        assert first[case]["torchmetrics-jaccard"] == jaccard(everything)
        assert first[case]["torchmetrics-meaniou"] == pytest.approx(mean_iou.item())
    assert first["uneven"]["MulticlassJaccardIndex"] == jaccard(everything)
    assert first["uneven"]["MeanIoU"] == pytest.approx(mean_iou.item())
    assert first["padded"]["MulticlassJaccardIndex"] == jaccard([*everything, 0])
    assert first["lightning"]["val/torchmetrics-jaccard"] == jaccard(everything)
    assert first["ids"] == list("0123456")
    assert first["one idle"] == jaccard([0, 1])
    assert first["on step"] == jaccard([0, 1])
    assert first["rounded"] == jaccard([0])
    assert "sample 0: was seen before" in first["ids of each process"]
    assert_as_recorded(first["bbox"], "bbox 0")
    assert_as_recorded(first["segm"], "segm 0")
