"""A job's task, told where its cross-validated models' predictions are."""

from dataclasses import replace

from ioulab.job.job import Job
from ioulab.pipeline.cross_validation import CrossValidation
from ioulab.tasks.registry import task_for
from ioulab.tasks.task import Task


def task_of(job: Job) -> Task:
    return task_for(replace(job, out_of_fold=CrossValidation(job)))
