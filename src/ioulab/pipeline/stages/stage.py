"""What all stages have in common."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ioulab.digests import digest_json
from ioulab.errors import InputError, Problem
from ioulab.pipeline.stages.receipts import Products, Receipt, Roots
from ioulab.version import __version__

RECEIPTS_FOLDER = "receipts"

logger = logging.getLogger(__name__)


class Stage(ABC):
    """One piece of a run, and one Snakemake job. Its work may be repeated at any time.

    It is current while its receipt fits both its inputs and its products.
    """

    kind: ClassVar[str]

    def __init__(self, roots: Roots, part: str = "", records: Path | None = None) -> None:
        """`part` tells it from other stages of its kind, and is a path such as `models/unet`.

        Its receipt and log are kept below `records`, by default beside its files.
        """
        self.roots, self.part = roots, part
        self.name = f"{self.kind}/{part}" if part else self.kind
        self.records = records or roots.files
        self.receipt_file = self.records / RECEIPTS_FOLDER / f"{self.name}.json"
        self.log_file = self.records / "logs" / f"{self.name}.log"

    def needs(self) -> Sequence["Stage"]:
        """The stages that must be current before this one runs."""
        return ()

    def declared_files(self) -> Sequence[Path]:
        """The files that it always writes, which its Snakemake rule declares as outputs."""
        return ()

    def warnings(self) -> Sequence[str]:
        """Warnings for its log. Call this after it has run."""
        return ()

    @abstractmethod
    def _sources(self) -> Any:
        """What its products depend on besides earlier stages, such as settings and file stamps."""

    @abstractmethod
    def _work(self) -> Products: ...

    def receipt(self) -> Receipt | None:
        return Receipt.read(self.receipt_file)

    def inputs(self) -> str:
        """A digest of all that its products depend on."""
        earlier = [receipt and receipt.digest for receipt in map(Stage.receipt, self.needs())]
        return digest_json([__version__, self.roots.stores, self._sources(), earlier])

    def why_stale(self, inputs: str | None = None) -> str | None:
        """None if it is current, given that the stages it needs are. This writes nothing."""
        if (receipt := self.receipt()) is None:
            return "it has no receipt"
        try:
            if receipt.inputs != (inputs or self.inputs()):
                return "its inputs have changed"
            changed = receipt.first_spoilt(self.roots)
        except InputError:  # running it will say what is wrong
            return "its inputs cannot be read"
        return changed and f"{changed} has been changed or removed"

    def run(self, inputs: str | None = None) -> Receipt:
        # The digest is taken first, so that a file which changes during the work makes it stale.
        inputs = inputs or self.inputs()
        receipt = Receipt.of(inputs, self._work(), self.roots)
        receipt.write(self.receipt_file)
        return receipt

    def update(self) -> Receipt | None:
        """Run it if it is stale. None if it was current."""
        inputs = self.inputs()
        if reason := self.why_stale(inputs):
            logger.info("Running %s, since %s", self.name, reason)
        return self.run(inputs) if reason else None


def logged_error(log: Path, since: float) -> Problem | None:
    """The error that a rule's job has left in its log since that time."""
    if not log.exists() or log.stat().st_mtime < since - 1:
        return None
    _, start, rest = log.read_text(errors="replace").partition("Error: ")
    return Problem(str(log), f"failed\n{start}{rest.strip()}", "see above.") if start else None


def with_all_needs(stages: Iterable[Stage]) -> Iterator[Stage]:
    """These stages and all that they need, each once and after its needs."""
    seen: set[Path] = set()

    def visit(stage: Stage) -> Iterator[Stage]:
        if stage.receipt_file not in seen:
            seen.add(stage.receipt_file)
            for needed in stage.needs():
                yield from visit(needed)
            yield stage

    for stage in stages:
        yield from visit(stage)
