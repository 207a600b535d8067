"""The stages of one dataset, in the order in which they run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ioulab.config.project import DISPLAY_KEYS
from ioulab.job.folders import folder_name
from ioulab.job.job import TRUTH, Job, Side
from ioulab.measures import MEASURES, LabelPairs
from ioulab.pipeline.cases import CASES_FILE
from ioulab.pipeline.cross_validation import (
    base_and_repeat,
    fold_source,
    folds_of,
    run_fold,
    stamps_at,
)
from ioulab.pipeline.outputs import RESULTS_STORE, write_results
from ioulab.pipeline.report import REPORT_FILES, write_report
from ioulab.pipeline.score import count_all, score
from ioulab.pipeline.split import FOLDS_FILE, make_split, split_folder
from ioulab.pipeline.stages.batches import prepared_for
from ioulab.pipeline.stages.receipts import Products, Receipt, Roots, file_digest
from ioulab.pipeline.stages.stage import Stage
from ioulab.pipeline.tasks import task_of
from ioulab.readers.saved_results import RESULTS_FILE, SAMPLES_FILE, read_document
from ioulab.store import annotations, figures, masks, tables
from ioulab.store.folder import TEMPORARY_SUFFIX, list_names
from ioulab.store.history import entry_files
from ioulab.store.manifests import Manifest
from ioulab.tasks.counted import Counted
from ioulab.tasks.task import Prepared, Share


class DatasetStage(Stage):
    def __init__(self, job: Job, part: str = "") -> None:
        super().__init__(Roots(job.out, job.stores), part)
        self.job = job

    @property
    def _ingested_job(self) -> Job:
        """For the stages after ingest, which need not list the files again."""
        return replace(self.job, is_ingested=True)

    def _truth(self) -> list[Stage]:
        return [IngestStage(self.job, side) for side in self.job.references]

    def _stores_of(self, side: Side, *kinds: str, but_not_of: Stage | None = None) -> list[str]:
        """A side's stores of those kinds, less any in the receipt of the stage `but_not_of`.

        They are found by kind and not by name, so that a new measure needs no mention here.
        """
        receipt, folder = but_not_of and but_not_of.receipt(), self.job.folder(side)
        names = (f"{folder}/{name}" for name in list_names(f"{self.job.stores}/{folder}"))
        free = (n for n in names if n.endswith(".zarr") and not (receipt and n in receipt.stores))
        found = (f"{self.job.stores}/{name}" for name in free)
        return [store for store in found if (read := Manifest.read(store)) and read.kind in kinds]

    def _label_settings(self) -> list[Any]:
        """The settings and files that say what the stored raw labels mean."""
        dataset = self.job.dataset
        settings = dataset.model_dump(mode="json", exclude={"models", "splits", *DISPLAY_KEYS})
        return [settings, _stamps(dataset.class_file, dataset.manifest)]


class IngestStage(DatasetStage):
    kind = "ingest"

    def __init__(self, job: Job, side: Side) -> None:
        super().__init__(job, job.folder(side))
        self.side = side

    def needs(self) -> Sequence[Stage]:
        """A cross-validated model waits for its command's runs, or else just for its split.

        An aligned one waits for the truth's grids, as a split does already.
        """
        dataset = self.job.dataset
        if not isinstance(self.side, str):
            return ()
        if not dataset.models[self.side].split:
            return [IngestStage(self.job, TRUTH)] if dataset.align else ()
        if not dataset.models[self.side].command:
            return [SplitStage(self.job, base_and_repeat(dataset, self.side)[0])]
        return [FoldStage(self.job, self.side, fold) for fold in folds_of(dataset, self.side)]

    def prepare(self, share: Share) -> Prepared:
        return task_of(self.job).prepare_ingest(self.side, share)

    def _sources(self) -> Any:
        return [task_of(self.job).fingerprint(self.side), self.job.settled_before]

    def _work(self) -> Products:
        receipt, prepared = self.receipt(), prepared_for(self)
        is_intact = receipt is not None and not receipt.first_spoilt(self.roots)
        job = replace(self.job, verifies=not is_intact, prepared=prepared.shards)
        decoded = prepared.decoded + task_of(job).ingest(self.side)
        return Products((), self._stores_of(self.side, masks.KIND, annotations.KIND), decoded)


class SplitStage(DatasetStage):
    kind = "split"

    def __init__(self, job: Job, split: str) -> None:
        super().__init__(job, job.split_folder(split).rpartition("/")[2])
        self.split = split

    def needs(self) -> Sequence[Stage]:
        return self._truth()

    def declared_files(self) -> Sequence[Path]:
        return [split_folder(self.job, self.split) / FOLDS_FILE]

    def warnings(self) -> Sequence[str]:
        _, qualities = make_split(self._ingested_job, self.split)
        return [warning for quality in qualities for warning in quality["warnings"]]

    def _sources(self) -> Any:
        split = self.job.dataset.splits[self.split]
        return [
            split.model_dump(mode="json"),
            _stamps(split.file, split.pins),
            self._label_settings(),
        ]

    def _work(self) -> Products:
        make_split(self._ingested_job, self.split)
        written = split_folder(self.job, self.split).rglob("*")
        return Products([f for f in written if f.is_file() and f.suffix != TEMPORARY_SUFFIX])


class FoldStage(DatasetStage):
    kind = "folds"

    def __init__(self, job: Job, model: str, fold: str) -> None:
        super().__init__(job, f"{job.folder(model)}/{folder_name(fold)}")
        self.model, self.fold = model, fold

    def needs(self) -> Sequence[Stage]:
        return [SplitStage(self.job, base_and_repeat(self.job.dataset, self.model)[0])]

    def run(self, inputs: str | None = None) -> Receipt:
        """Run the command, and only then take the digest of the inputs.

        Those include the stamps of the predictions that it writes, which ioulab cannot verify.
        """
        self._work()
        receipt = Receipt(self.inputs())
        receipt.write(self.receipt_file)
        return receipt

    def _sources(self) -> Any:
        source = fold_source(self.job.dataset, self.model, self.fold)
        return [source.model_dump(mode="json"), stamps_at(source.path)]

    def _work(self) -> Products:
        run_fold(self._ingested_job, self.model, self.fold)
        return Products()


class CountStage(DatasetStage):
    kind = "count"

    def __init__(self, job: Job, model: str) -> None:
        super().__init__(job, job.folder(model))
        self.model = model

    def needs(self) -> Sequence[Stage]:
        return [*self._truth(), IngestStage(self.job, self.model)]

    def prepare(self, share: Share) -> Prepared:
        return task_of(self._ingested_job).prepare_count(self.model, share)

    def counted(self) -> Counted:
        job = replace(self._ingested_job, prepared=prepared_for(self).shards)
        return task_of(job).count(self.model)

    def warnings(self) -> Sequence[str]:
        return self.counted().warnings

    def _sources(self) -> Any:
        return [
            self._label_settings(),
            LabelPairs.version,
            [measure.version for measure in MEASURES],
        ]

    def _work(self) -> Products:
        self.counted()
        return Products(
            (), self._stores_of(self.model, tables.KIND, but_not_of=ScoreStage(self.job))
        )


class ScoreStage(DatasetStage):
    """By default it scores every model. A refresh passes those that it could count.

    `failed` says why each other model is absent, and `notices` are added to the warnings.
    """

    kind = "score"

    def __init__(
        self,
        job: Job,
        counted: Mapping[str, Counted] | None = None,
        failed: Mapping[str, str] | None = None,
        notices: Sequence[str] = (),
    ) -> None:
        super().__init__(job)
        self._counted, self._failed, self._notices = counted, dict(failed or {}), list(notices)
        self._models: Collection[str] = job.dataset.models if counted is None else counted

    def needs(self) -> Sequence[Stage]:
        counts = [CountStage(self.job, model) for model in self._models]
        return [*counts, *(SplitStage(self.job, split) for split in self.job.dataset.splits)]

    def declared_files(self) -> Sequence[Path]:
        return [self.job.out / name for name in (RESULTS_FILE, SAMPLES_FILE)]

    def counted(self) -> Mapping[str, Counted]:
        return count_all(self._ingested_job) if self._counted is None else self._counted

    def document(self) -> dict[str, Any]:
        return read_document(self.job.out / RESULTS_FILE)

    def _sources(self) -> Any:
        config = self.job.config
        irrelevant = {"datasets", "output", "cluster", "gates", "refresh", "public"}
        settings = [config.model_dump(mode="json", exclude=irrelevant), self.job.name]
        dataset = self.job.dataset.model_dump(mode="json")
        of_refresh = [list(self._models), self._failed, self._notices]
        return [settings, dataset, of_refresh, _stamps(self.job.dataset.images)]

    def _work(self) -> Products:
        job, counted = self._ingested_job, self.counted()
        document = score(job, counted, self._failed)
        document["warnings"] += self._notices
        write_results(job, document, counted)
        stores = [str(job.out / RESULTS_STORE)]
        for model in counted:
            stores += self._stores_of(
                model, figures.KIND, tables.KIND, but_not_of=CountStage(job, model)
            )
        optional = [job.out / CASES_FILE] if (job.out / CASES_FILE).exists() else []
        return Products([*self.declared_files(), *optional], stores)


class ReportStage(DatasetStage):
    kind = "report"

    def __init__(self, scores: ScoreStage) -> None:
        super().__init__(scores.job)
        self._scores = scores

    def needs(self) -> Sequence[Stage]:
        return [self._scores]

    def declared_files(self) -> Sequence[Path]:
        return [self.job.out / name for name in REPORT_FILES]

    def _sources(self) -> Any:
        return [history_digests(self.job), self.job.config.public]

    def _work(self) -> Products:
        names = write_report(self._ingested_job, self._scores.document(), self._scores.counted())
        return Products([self.job.out / name for name in names])


def last_stages(job: Job) -> list[Stage]:
    """A dataset's final stages, which need all the others. Without models it is only split."""
    if job.dataset.models:
        return [ReportStage(ScoreStage(job))]
    ingests = [IngestStage(job, side) for side in job.references]
    return [*ingests, *(SplitStage(job, split) for split in job.dataset.splits)]


def history_digests(job: Job) -> list[str]:
    return list(map(file_digest, entry_files(job.out).values()))


def _stamps(*locations: str | None) -> list[dict[str, str]]:
    return [stamps_at(location) for location in locations if location]
