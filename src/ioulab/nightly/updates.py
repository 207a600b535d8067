"""Brings stages up to date for a refresh, each at most once."""

from collections.abc import Iterable
from pathlib import Path

from ioulab.errors import InputError, Problem, refuse
from ioulab.pipeline.stages.dataset import FoldStage
from ioulab.pipeline.stages.receipts import Receipt
from ioulab.pipeline.stages.stage import Stage, logged_error


class Updater:
    """Runs stale stages in this process, and remembers how each ended."""

    runs_stages = True

    def __init__(self) -> None:
        self._results: dict[Path, Receipt | InputError | None] = {}

    def update(self, stage: Stage) -> Receipt | None:
        """Update a stage and all that it needs. Returns its receipt if it had to run."""
        if stage.receipt_file not in self._results:
            try:
                self.update_all(stage.needs())
                self._results[stage.receipt_file] = self._update(stage)
            except InputError as error:
                self._results[stage.receipt_file] = error
        result = self._results[stage.receipt_file]
        if isinstance(result, InputError):
            raise result
        return result

    def update_all(self, stages: Iterable[Stage]) -> None:
        problems: list[Problem] = []
        for stage in stages:
            try:
                self.update(stage)
            except InputError as error:
                problems += error.problems
                if isinstance(stage, FoldStage):
                    break  # the next fold would most likely train as long, and fail as well
        refuse(dict.fromkeys(problems))

    def _update(self, stage: Stage) -> Receipt | None:
        return stage.update()


class AfterSnakemake(Updater):
    """Only checks what Snakemake did: a job that failed on a cluster is not tried here."""

    runs_stages = False

    def __init__(self, started: float, receipts_before: dict[Path, Receipt | None]) -> None:
        super().__init__()
        self._started, self._before = started, receipts_before

    def _update(self, stage: Stage) -> Receipt | None:
        if reason := stage.why_stale():
            remedy = "see Snakemake's messages, and run again."
            undone = Problem(stage.name, f"Snakemake has left it undone ({reason})", remedy)
            raise InputError(logged_error(stage.log_file, self._started) or undone)
        receipt = stage.receipt()
        return None if receipt == self._before.get(stage.receipt_file) else receipt
