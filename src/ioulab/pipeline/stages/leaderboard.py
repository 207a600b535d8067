"""The last stage: one leaderboard over all the datasets of a project."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ioulab.errors import InputError
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.pipeline.project import Project
from ioulab.pipeline.report import REPORT_FILE
from ioulab.pipeline.stages.dataset import ScoreStage, history_digests
from ioulab.pipeline.stages.receipts import Products, Roots, file_digest
from ioulab.pipeline.stages.stage import Stage
from ioulab.readers.saved_results import RESULTS_FILE, read_document
from ioulab.report.leaderboard.board import DatasetResults, make_board
from ioulab.report.leaderboard.files import BOARD_FILES, render_board
from ioulab.store.folder import write_file
from ioulab.store.history import read_history

# For what belongs to the whole project. No dataset's folder starts with a dot.
WORKFLOW_FOLDER = ".workflow"


class LeaderboardStage(Stage):
    """Reads the results on disk. `outdated` are the datasets that a refresh did not score."""

    kind = "leaderboard"

    def __init__(self, project: Project, outdated: Sequence[str] = ()) -> None:
        config, output = project.config, Path(project.config.output)
        super().__init__(Roots(output, config.output), records=output / WORKFLOW_FOLDER)
        self._project, self._outdated = project, list(outdated)
        jobs = (
            Job.in_project(config, name, Runner(), is_ingested=True) for name in config.datasets
        )
        self._jobs = [job for job in jobs if job.dataset.models or job.name in outdated]

    def needs(self) -> Sequence[Stage]:
        return [ScoreStage(job) for job in self._jobs]

    def declared_files(self) -> Sequence[Path]:
        return [self.roots.files / name for name in BOARD_FILES]

    def _sources(self) -> Any:
        datasets = [
            [job.name, file_digest(job.out / RESULTS_FILE), history_digests(job)]
            for job in self._jobs
        ]
        return [datasets, self._project.checkpoints, self._outdated]

    def _work(self) -> Products:
        board = make_board(list(map(self._results, self._jobs)))
        files = {self.roots.files / name: text for name, text in render_board(board).items()}
        for path, text in files.items():
            write_file(path, text)
        return Products(files)

    def _results(self, job: Job) -> DatasetResults:
        try:
            document = read_document(job.out / RESULTS_FILE)
        except InputError:  # the leaderboard lists it as having no results
            document = None
        return DatasetResults(
            job.name,
            f"{job.out.name}/{REPORT_FILE}",
            document,
            read_history(job.out).scored_runs,
            self._project.checkpoints.get(job.name, {}),
            is_current=job.name not in self._outdated,
        )
