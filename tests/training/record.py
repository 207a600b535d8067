"""Records what torchmetrics' MeanAveragePrecision gives. `make parity` runs it.

That class needs torchvision, which needs a build of PyTorch that the tests do without.
"""

import json
from importlib.metadata import version
from pathlib import Path

from torchmetrics.detection import MeanAveragePrecision

from tests.training.scenes import detections

SEEDS = range(4)


def main():
    scores = {}
    for iou_type in ("bbox", "segm"):
        for seed in SEEDS:
            metric = MeanAveragePrecision(iou_type=iou_type, class_metrics=True)
            metric.warn_on_many_detections = False
            metric.update(*detections(seed))
            scores[f"{iou_type} {seed}"] = {n: v.tolist() for n, v in metric.compute().items()}
    versions = {name: version(name) for name in ("torchmetrics", "torchvision", "pycocotools")}
    lines = (f"{json.dumps(case)}: {json.dumps(own)}" for case, own in scores.items())
    text = f'{{"versions": {json.dumps(versions)},\n"scores": {{\n' + ",\n".join(lines) + "\n}}\n"
    Path(__file__).with_name("recorded.json").write_text(text)


if __name__ == "__main__":
    main()
