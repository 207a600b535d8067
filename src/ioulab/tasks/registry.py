"""Chooses the `Task` for a dataset: label maps, or objects."""

from ioulab.config.project import Dataset
from ioulab.job.job import Job
from ioulab.tasks.label_maps.task import LabelMapTask
from ioulab.tasks.task import Task


def task_for(job: Job) -> Task:
    """For a cross-validated model, the job must say where its predictions are."""
    if reads_label_maps(job.dataset):
        return LabelMapTask(job)
    # Imported late, since it loads a reader for every format of annotations.
    from ioulab.tasks.objects.task import ObjectTask

    return ObjectTask(job)


def reads_label_maps(dataset: Dataset) -> bool:
    return dataset.task == "semantic"
