"""What an evaluation, and a comparison of two, return in Python."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from ioulab.config.base import as_items
from ioulab.conventions.scorer import Scorer
from ioulab.errors import input_error
from ioulab.readers.saved_results import (
    RESULTS_FILE,
    SAMPLES_FILE,
    read_document,
    read_samples,
    results_file,
)
from ioulab.report.changes.reading import PairReading, comparison_csv
from ioulab.report.findings import Findings
from ioulab.report.frames import class_frame, flat_figures, sample_frame
from ioulab.report.labelled import SAMPLE_DIMENSIONS, attributes_of, labelled_arrays, union
from ioulab.report.notebook import comparison_html, notebook_html
from ioulab.report.paper import to_latex, to_markdown
from ioulab.report.tables import scores_csv
from ioulab.report.wording import number
from ioulab.store.variables import DamagedStoreError

if TYPE_CHECKING:
    import pandas
    import xarray

    from ioulab.report.changes.page import ChangePictures


class Results:
    """The scores of one or more models on one dataset.

    `document` is the content of results.json. `per_sample` maps each model to its sample ids,
    under "id", and to an array for each figure.
    `folder` is where the run was saved, if it was.
    """

    folder: Path | None = None  # older pickles have none

    def __init__(
        self,
        document: Mapping[str, Any],
        per_sample: Mapping[str, Mapping[str, Any]],
        folder: Path | None = None,
    ) -> None:
        self.document = cast(dict[str, Any], document)
        self.per_sample, self.folder = per_sample, folder

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a saved run by its output folder or its results.json. No mask is read.

        Raises:
            InputError: If there are no results there, or those of several datasets.

        >>> import ioulab
        >>> _ = ioulab.evaluate([0, 0, 1, 1], [0, 1, 1, 1], classes=2, out="run")
        >>> ioulab.Results.load("run").scores["prediction"]["micro"]
        0.6
        """
        path = results_file(Path(folder).expanduser().absolute())
        document = read_document(path)
        sizes = {model: results["samples"] for model, results in document["models"].items()}
        samples = path.with_name(SAMPLES_FILE)
        # A file of another name, such as one from --json, has no part in what lies beside it.
        has_samples = path.name == RESULTS_FILE and samples.exists() and not document.get("pooled")
        return cls(document, SavedSamples(samples, sizes) if has_samples else {}, path.parent)

    @property
    def scores(self) -> dict[str, dict[str, float | None]]:
        """`scores[model][convention]`, None where undefined or not applicable."""
        return {name: dict(model["scores"]) for name, model in self.document["models"].items()}

    @property
    def warnings(self) -> list[str]:
        """Sentences about anything that may make a score misleading."""
        return Findings(self.document).cautions()

    @property
    def methods(self) -> str:
        """Sentences for a paper's methods section."""
        return Findings(self.document).methods()

    @cached_property
    def dataset(self) -> "xarray.Dataset":
        """The figures as labelled arrays, with NaN where undefined."""
        import xarray

        samples = union([columns["id"] for columns in self.per_sample.values()])
        figures = [name for name in union([*map(list, self.per_sample.values())]) if name != "id"]
        of_samples = {
            "sample_score": (SAMPLE_DIMENSIONS, self._by_sample(figures, samples)),
            "sample": (("sample",), list(samples)),
        }
        arrays = labelled_arrays(self.document, figures) | of_samples
        return xarray.Dataset(arrays, attrs=attributes_of(self.document))

    def flat(
        self, model: str | None = None, *, by_class: str | Sequence[str] = ()
    ) -> dict[str, float]:
        """Every score that is defined, as plain numbers that MLflow and TensorBoard accept.

        Args:
            model: The model to give. By default all, and with several each name starts with
                the model's, as in `net/dataset`.
            by_class: Columns of `class_frame()` to add, each class under a name like `iou/road`.

        >>> import ioulab
        >>> results = ioulab.evaluate([[0, 0, 1, 1]], [[0, 1, 1, 1]], classes=["sky", "road"])
        >>> flat = results.flat(by_class="iou")
        >>> flat["micro"], flat["iou/sky"]
        (0.6, 0.5)
        """
        models = list(self.document["models"])
        if model is not None and model not in models:
            remedy = f"name one of: {', '.join(models)}."
            raise input_error("model", f"'{model}' is not in these results", remedy)
        return flat_figures(self.document, models if model is None else [model], as_items(by_class))

    def class_frame(self) -> "pandas.DataFrame":
        """A row for each model and class, and a column for each figure that classes have.

        >>> import ioulab
        >>> results = ioulab.evaluate([[0, 0, 1, 1]], [[0, 1, 1, 1]], classes=["sky", "road"])
        >>> results.class_frame().loc["prediction", "recall"].to_dict()
        {'sky': 0.5, 'road': 1.0}
        """
        return class_frame(self.document)

    def sample_frame(self) -> "pandas.DataFrame":
        """A row for each model and sample id, with the columns of samples.csv.

        >>> import ioulab
        >>> results = ioulab.evaluate({"a": [0, 1], "b": [0, 1]}, {"a": [0, 1], "b": [1, 0]})
        >>> results.sample_frame()["per-image"].idxmin()
        ('prediction', 'b')
        """
        return sample_frame(self.per_sample)

    def to_markdown(self) -> str:
        """The methods sentences and the tables, in percent."""
        return to_markdown(Findings(self.document))

    def to_latex(self) -> str:
        """The same for LaTeX, with booktabs."""
        return to_latex(Findings(self.document))

    def to_csv(self) -> str:
        """A row for each model and score, as in scores.csv."""
        return scores_csv(self.document)

    def to_html(self) -> str:
        """The report as one self-contained page, without the pictures of the worst samples."""
        from ioulab.report.page import render_page

        return render_page(Findings(self.document), {}, [])

    def _repr_html_(self) -> str:
        return notebook_html(Findings(self.document))

    def __repr__(self) -> str:
        findings = Findings(self.document)
        scores = (f"{m} {number(findings.value(m, findings.headline))}" for m in findings.models)
        return f"<Results under '{findings.headline}': {', '.join(scores)}>"

    def _by_sample(self, figures: Sequence[str], samples: Sequence[str]) -> Any:
        position = {sample: index for index, sample in enumerate(samples)}
        values = np.full((len(self.document["models"]), len(figures), len(samples)), np.nan)
        for rows, model in zip(values, self.document["models"], strict=True):
            model_figures = self.per_sample.get(model, {"id": []})
            columns = [position[sample] for sample in model_figures["id"]]
            for row, figure in zip(rows, figures, strict=True):
                row[columns] = model_figures.get(figure, np.nan)
        return values


class StoredSamples(Mapping[str, Mapping[str, Any]]):
    """A `per_sample` that loads a model's figures from their shards when they are first used."""

    def __init__(self, scorers: Mapping[str, Scorer]) -> None:
        self._places = {
            model: (scorer.sample_ids, scorer.observe().figures)
            for model, scorer in scorers.items()
        }
        self._loaded: dict[str, Mapping[str, Any]] = {}

    def __getitem__(self, model: str) -> Mapping[str, Any]:
        if model not in self._loaded:
            ids, figures = self._places[model]
            try:
                self._loaded[model] = {"id": list(ids), **figures.load()}
            except DamagedStoreError as error:
                cause = f"held {model}'s per-sample figures, and has since been removed or damaged"
                raise input_error(error.location, cause, "run the evaluation again.") from None
        return self._loaded[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle must outlive the output folder."""
        return dict, (dict(self),)


class SavedSamples(Mapping[str, Mapping[str, Any]]):
    """A `per_sample` that reads samples.csv when it is first used."""

    def __init__(self, path: Path, sizes: Mapping[str, int]) -> None:
        self._path, self._sizes = path, sizes

    @cached_property
    def _loaded(self) -> Mapping[str, Mapping[str, Any]]:
        return read_samples(self._path, self._sizes)

    def __getitem__(self, model: str) -> Mapping[str, Any]:
        return self._loaded[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Comparison:
    """What changed from one run to another. `document` is the content of comparison.json.

    >>> import ioulab
    >>> run = ioulab.evaluate([0, 1], {"old": [1, 0], "new": [0, 1]}, classes=2, out="run")
    >>> comparison = ioulab.compare(run, run, models=["old", "new"])
    >>> comparison.differences["new"]["dataset"], comparison.warnings
    (1.0, [])
    """

    def __init__(self, document: dict[str, Any], pictures: Sequence["ChangePictures"]) -> None:
        self.document, self._pictures = document, pictures

    @property
    def differences(self) -> dict[str, dict[str, float]]:
        """`differences[model][score]`, the second less the first, by the second run's model."""
        return {
            pair["models"][1]: {
                name: change["difference"] for name, change in pair["scores"].items()
            }
            for pair in self.document["pairs"]
        }

    @property
    def warnings(self) -> list[str]:
        """Whatever differs besides the predictions: truths, classes, samples or settings."""
        return list(self.document["warnings"])

    def to_csv(self) -> str:
        """A row for each pair of models and score, in all and by class."""
        return comparison_csv(self.document)

    def to_html(self) -> str:
        """One self-contained page, with pictures of the samples that changed most."""
        from ioulab.report.changes.page import comparison_page

        return comparison_page(self.document, self._pictures)

    def _repr_html_(self) -> str:
        return comparison_html(self.document)

    def __repr__(self) -> str:
        sentences = (reading.score_sentence() for reading in PairReading.all_of(self.document))
        return f"<Comparison: {' '.join([*sentences, *self.warnings])}>"
