"""The calls into Snakemake's internals, for what no directive of a rule can express."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


class SnakemakeHooks:
    """Made while the Snakefile is read. Its methods are for input functions, which come later."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._modifier = workflow.modifier  # if ioulab is used as a module, this adds its prefix
        self._kept: set[Path] = set()
        # Snakemake's log names the working directory, whose name need not be UTF-8.
        for handler in workflow.logger_manager.logfile_handlers:
            if stream := getattr(handler, "stream", None):
                stream.reconfigure(errors="backslashreplace")

    @property
    def starts_jobs(self) -> bool:
        """False in a dry run, for --dag and the like, and on a cluster's node."""
        workflow = self._workflow
        return bool(workflow.executor_plugin and not workflow.dryrun and workflow.is_main_process)

    def force(self, output: str) -> None:
        """Have the job that makes `output` run, as `--forcerun` does.

        Snakemake's rerun triggers miss a damaged output and an edit inside a folder. They also
        miss changed params when Snakemake has no metadata, as after a refresh.
        """
        self._workflow.dag.forcefiles.add(self.as_declared(output))

    def keep(self, output: str) -> None:
        """Leave an `update()` output as it is when its job fails; ioulab writes it atomically.

        Snakemake would back it up and restore it. On a cluster the node consumes that backup, and
        the main process, which then finds none, deletes the earlier results.
        """
        if not self._kept:
            persistence = self._workflow.persistence
            persistence.backup_output = self._unless_kept(persistence.backup_output)
            persistence.restore_output = self._unless_kept(persistence.restore_output)
        self._kept.add(Path(self.as_declared(output)))

    def _unless_kept(self, action: Callable[[Path], Any]) -> Callable[[Path], Any]:
        return lambda path: path.exists() if path in self._kept else action(path)

    def as_declared(self, output: str) -> str:
        """The path after any `prefix` of the module."""
        return str(self._modifier.modify_path(output, "output"))
