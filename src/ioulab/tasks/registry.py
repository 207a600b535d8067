"""The class of each task. No other code asks for a task's name."""

from ioulab.config.project import Dataset
from ioulab.job.job import Job
from ioulab.tasks.label_maps.task import LabelMapTask
from ioulab.tasks.task import Task


def task_for(job: Job) -> Task:
    """For a cross-validated model, the job must say where its predictions are."""
    if reads_label_maps(job.dataset):
        return LabelMapTask(job)
    from ioulab.tasks.objects.task import (
        ObjectTask,  # with a reader for every format of annotations
    )

    return ObjectTask(job)


def reads_label_maps(dataset: Dataset) -> bool:
    return dataset.task == "semantic"
