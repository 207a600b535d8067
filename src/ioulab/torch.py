"""torchmetrics metrics that give every convention at once. They need the `torch` extra."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ioulab.accumulator.counter import MODEL
from ioulab.accumulator.packing import CountedBatch, pack, unpack
from ioulab.accumulator.samples import Samples
from ioulab.accumulator.settings import counter_for
from ioulab.errors import InputError, Problem, input_error, missing_extra
from ioulab.results import Results

try:
    import torch
    from torchmetrics.metric import CompositionalMetric, Metric
    from torchmetrics.utilities.distributed import gather_all_tensors
except ModuleNotFoundError as error:
    raise ImportError(missing_extra("ioulab.torch", "torch")) from error

__all__ = ["DetectionMetric", "SegmentationMetric"]

_OPTIONS_OF_ANY_METRIC = (
    *("compute_on_cpu", "compute_with_cache", "sync_on_compute", "process_group"),
    *("dist_sync_on_step", "dist_sync_fn", "distributed_available_fn"),
)
_TORCHMETRICS_NAMES = {"num_classes": "classes", "ignore_index": "ignore"}
_TASKS_BY_IOU_TYPE = {"bbox": "boxes", "segm": "instances"}


class _AllConventions(Metric):
    """Its state is a tensor of bytes for each batch, which torchmetrics can save and gather.

    A collection updates only one of the metrics whose states are equal after the first batch. The
    bytes name the settings, so only metrics that count alike are ever equal.
    """

    is_differentiable = False
    full_state_update = False
    batches: list[torch.Tensor]

    def __init__(self, by_class: str | Sequence[str], settings: dict[str, Any]) -> None:
        super().__init__(**{k: settings.pop(k) for k in _OPTIONS_OF_ANY_METRIC if k in settings})
        for theirs, ours in _TORCHMETRICS_NAMES.items():
            if theirs in settings:
                if settings.get(ours) is not None:
                    raise input_error(theirs, f"is another name for '{ours}'", "give only one.")
                settings[ours] = settings.pop(theirs)
        self._counter, self._by_class = counter_for(settings), by_class
        self.add_state("batches", [], dist_reduce_fx="cat")

    def compute(self) -> dict[str, float]:
        """Every figure that is defined, as plain numbers. It is empty before the first update."""
        figures, objections = self._figures(self.batches)
        if objections:  # a warning, since Lightning's sanity check computes after two batches
            warnings.warn(str(InputError(*objections)), stacklevel=3)
        return figures

    def results(self, *, name: str = MODEL, resamples: int = 0) -> Results:
        """The full results, under that model name. `resamples` turns bootstrap intervals on.

        Like `compute`, it gathers from every process, so all of them must call it.
        """
        with self.sync_context(self.dist_sync_fn, should_sync=self.sync_on_compute):
            batches = self.batches
        return self._counter.results(self._samples(batches), name, resamples)[0]

    def forward(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Update, and give the figures of this batch alone."""
        # The inherited method copies the whole state at each step, and loses it if a batch is bad.
        self.update(*args, **kwargs)
        batch = self.batches[-1:]
        if self.dist_sync_on_step and self.distributed_available_fn():
            batch = self._gathered(batch, self.dist_sync_fn or gather_all_tensors)
        figures, _ = self._figures(batch)
        self._forward_cache: Any = figures
        return figures

    def __getitem__(self, name: Any) -> CompositionalMetric:
        """A metric of one figure as a tensor, which Lightning's `log` takes. NaN is undefined."""
        return CompositionalMetric(functools.partial(_one_figure, name), self, None)

    def _add(self, truth: Any, prediction: Any, ids: Any) -> None:
        samples = self._counter.count(truth, prediction, ids, batched=True)
        rank = torch.distributed.get_rank() if _is_distributed() else 0
        data = bytearray(pack(CountedBatch(samples, self._counter.digest, rank)))
        # A new list, since the metrics of a compute group share theirs, but each runs `forward`.
        self.batches = [*self.batches, torch.frombuffer(data, dtype=torch.uint8)]

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] = gather_all_tensors, process_group: Any = None
    ) -> None:
        # The inherited method sends floats from a process that has had no batch.
        self.batches = self._gathered(self.batches, dist_sync_fn, process_group)

    def _gathered(
        self, batches: Sequence[torch.Tensor], gather: Callable[..., Any], group: Any = None
    ) -> list[torch.Tensor]:
        joined = torch.cat([torch.empty(0, dtype=torch.uint8), *(data.cpu() for data in batches)])
        return list(gather(joined.to(self.device), group=group or self.process_group))

    def _figures(
        self, batches: Sequence[torch.Tensor]
    ) -> tuple[dict[str, float], Sequence[Problem]]:
        if not (samples := self._samples(batches)):
            return {}, ()
        results, objections = self._counter.results(samples, MODEL, 0)
        return results.flat(by_class=self._by_class), objections

    def _samples(self, batches: Sequence[torch.Tensor]) -> Samples:
        by_rank: dict[int, Samples] = {}
        for batch in (batch for data in batches for batch in unpack(data.cpu().numpy().tobytes())):
            if batch.settings != self._counter.digest:
                cause = "holds batches that were counted under other settings"
                raise input_error("the metric", cause, "create the metrics alike, or call reset.")
            by_rank.setdefault(batch.rank, Samples()).extend(batch.samples)
        total = Samples()
        for rank in sorted(by_rank):
            # A repeated sample runs on another device and in another batch, so its prediction
            # may differ by rounding. Only its truth must be the same.
            total.extend(by_rank[rank], self._counter.have_one_truth)
        return total


class SegmentationMetric(_AllConventions):
    """IoU, Dice and the rest for label maps, in place of `JaccardIndex` or `MeanIoU`.

    Args:
        classes: Their number, a preset, a table file, or a list of names.
        ignore: The void value, or several.
        by_class: Figures that `compute` also gives for each class, such as "iou".
        settings: Those of `ioulab.Accumulator`, such as `threshold`, `resize`, `boundary` or
            `surface`, and those of any torchmetrics metric, such as `sync_on_compute`.

    >>> metric = SegmentationMetric(classes=2)
    >>> metric.update(torch.tensor([[[0, 1, 1, 1]]]), torch.tensor([[[0, 0, 1, 1]]]))
    >>> metric.compute()["micro"]
    0.6
    """

    def __init__(
        self,
        classes: Any = None,
        *,
        ignore: Any = None,
        by_class: str | Sequence[str] = (),
        **settings: Any,
    ) -> None:
        if settings.get("task", "semantic") != "semantic":
            remedy = "leave it out: objects have DetectionMetric, and one class has binary=True."
            raise input_error("task", "is not a setting of SegmentationMetric", remedy)
        super().__init__(by_class, {"classes": classes, "ignore": ignore, **settings})

    def update(self, preds: Any, target: Any, ids: Iterable[Any] | None = None) -> None:
        """Count a batch along the first axis, or a list of samples of any sizes.

        Args:
            preds: Labels (N, ...), or scores or one-hot classes (N, C, ...).
            target: Labels (N, ...) or (N, 1, ...), or one-hot classes. Flattened to one axis,
                they are a single sample.
            ids: One for each sample. A sample that a sampler repeats then counts once.
        """
        if getattr(target, "ndim", None) == 1 and torch.is_tensor(preds):
            preds, target = preds.movedim(0, -1)[None], target[None]
        self._add(target, preds, ids)


class DetectionMetric(_AllConventions):
    """AP under every convention for boxes or masks, in place of `MeanAveragePrecision`.

    Args:
        classes: Their number or their names, from 0. By default, the labels that occur.
        task: "boxes", "instances" or "panoptic". torchmetrics' `iou_type` says the same.
        by_class: Figures that `compute` also gives for each class, such as "coco-ap".
        settings: Those of `ioulab.Accumulator`, such as `box_format`, `max_detections` or the
            `threshold` of soft masks, and those of any torchmetrics metric.

    >>> metric = DetectionMetric()
    >>> found = {"boxes": [[0, 0, 10, 6.2]], "labels": [1], "scores": [0.9]}
    >>> metric.update([found], [{"boxes": [[0, 0, 10, 10]], "labels": [1]}])
    >>> round(metric.compute()["coco-ap"], 4)
    0.3
    """

    def __init__(
        self,
        classes: Any = None,
        *,
        task: str = "boxes",
        by_class: str | Sequence[str] = (),
        **settings: Any,
    ) -> None:
        if (iou_type := settings.pop("iou_type", None)) is not None:
            if not isinstance(iou_type, str) or iou_type not in _TASKS_BY_IOU_TYPE:
                raise input_error("iou_type", "is not 'bbox' or 'segm'", "make a metric for each.")
            task = _TASKS_BY_IOU_TYPE[iou_type]
        super().__init__(by_class, {"classes": classes, "task": task, **settings})

    def update(
        self,
        preds: Sequence[Mapping[str, Any]],
        target: Sequence[Mapping[str, Any]],
        ids: Iterable[Any] | None = None,
    ) -> None:
        """Keep a batch: a dictionary for each image, or a batch of id maps.

        Args:
            preds: Each has `boxes` or `masks`, `labels` and `scores`.
            target: Each has `boxes` or `masks` and `labels`, and may have `iscrowd` and `area`.
            ids: One for each image. An image that a sampler repeats then counts once.
        """
        self._add(target, preds, ids)


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()


def _one_figure(name: str, figures: Mapping[str, float]) -> torch.Tensor:
    return torch.tensor(figures.get(name, math.nan))
