"""The class of each task, by the name that a config gives it."""

from collections.abc import Mapping

from ioulab.config.project import Dataset
from ioulab.job.job import Job
from ioulab.tasks.label_maps.task import LabelMaps
from ioulab.tasks.objects.task import Objects
from ioulab.tasks.task import Task

_TASKS: Mapping[str, type[Task]] = {
    "semantic": LabelMaps,
    "boxes": Objects,
    "instances": Objects,
    "panoptic": Objects,
}


def task_for(job: Job) -> Task:
    """For a cross-validated model, the job must say where its predictions are."""
    return _TASKS[job.dataset.task](job)


def reads_label_maps(dataset: Dataset) -> bool:
    """For the commands that look at masks before there is a job."""
    return issubclass(_TASKS[dataset.task], LabelMaps)
