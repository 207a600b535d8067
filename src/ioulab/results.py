"""What an evaluation returns in Python."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ioulab.conventions.scorer import Scorer
from ioulab.errors import input_error
from ioulab.report.findings import Findings
from ioulab.report.labelled import SAMPLE_DIMENSIONS, attributes_of, labelled_arrays, union
from ioulab.report.notebook import notebook_html
from ioulab.report.paper import to_latex, to_markdown
from ioulab.report.tables import scores_csv
from ioulab.report.wording import number
from ioulab.store.variables import DamagedStoreError

if TYPE_CHECKING:
    import xarray


class Results:
    """The scores of one or more models on one dataset.

    `document` is the content of results.json. `per_sample` maps each model to its sample ids,
    under "id", and to an array for each figure.
    """

    def __init__(
        self, document: Mapping[str, Any], per_sample: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self.document = cast(dict[str, Any], document)
        self.per_sample = per_sample

    @property
    def scores(self) -> dict[str, dict[str, float | None]]:
        """`scores[model][convention]`, None where undefined or not applicable."""
        return {model: dict(own["scores"]) for model, own in self.document["models"].items()}

    @property
    def warnings(self) -> list[str]:
        return Findings(self.document).cautions()

    @property
    def methods(self) -> str:
        """Sentences for a paper's methods section."""
        return Findings(self.document).methods()

    @cached_property
    def dataset(self) -> "xarray.Dataset":
        """The figures as labelled arrays, with NaN where undefined."""
        import xarray

        samples = union([own["id"] for own in self.per_sample.values()])
        figures = [n for n in union([list(own) for own in self.per_sample.values()]) if n != "id"]
        of_samples = {
            "sample_score": (SAMPLE_DIMENSIONS, self._by_sample(figures, samples)),
            "sample": (("sample",), list(samples)),
        }
        arrays = labelled_arrays(self.document, figures) | of_samples
        return xarray.Dataset(arrays, attrs=attributes_of(self.document))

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
            own = self.per_sample.get(model, {"id": []})
            columns = [position[sample] for sample in own["id"]]
            for row, figure in zip(rows, figures, strict=True):
                row[columns] = own.get(figure, np.nan)
        return values


class StoredSamples(Mapping[str, Mapping[str, Any]]):
    """A `per_sample` that loads a model's figures from their shards when they are first used."""

    def __init__(self, scorers: Mapping[str, Scorer]) -> None:
        self._places = {m: (own.sample_ids, own.observe().figures) for m, own in scorers.items()}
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
