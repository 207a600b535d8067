"""Counts that grow batch by batch in a training loop, and add up across processes."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ioulab.config.classes import ClassSettings
from ioulab.config.uncertainty import Uncertainty
from ioulab.config.validation import validate
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.summary import Entrant, Evaluation, summarise
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows, SampleTable
from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.mistakes import likely_mistakes
from ioulab.labels.space import LabelSpace, build_label_space, describe_raw
from ioulab.ordering import natural_key
from ioulab.phrases import some_names
from ioulab.readers.arrays_in_memory import samples_of
from ioulab.readers.classes import declared_table
from ioulab.readers.masks import array_mask
from ioulab.readers.samples import describe_samples
from ioulab.readers.values import plain_runs
from ioulab.results import Results

_PICKLE_FORMAT = 1


class Accumulator:
    """Keeps a few integers for each sample, so results never depend on batch size or order.

    `settings` are those of classes in the config file: `binary`, `exclude`, `truth_map` and so
    on. Accumulators can be pickled, and added with `+` or `sum`.
    """

    def __init__(self, classes: Any = None, *, ignore: Any = None, **settings: Any) -> None:
        given = {"classes": classes, "ignore": ignore, **settings}
        self._settings = validate(ClassSettings, given, lambda keys: ".".join(map(str, keys)))
        self._named: dict[str, Rows] = {}
        self._unnamed: list[Rows] = []

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, **self.__dict__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("format", 1) > _PICKLE_FORMAT:
            raise input_error("Accumulator", "was pickled by a newer ioulab", "upgrade ioulab.")
        self.__dict__.update(state)
        # Settings that were added since it was pickled take their defaults.
        given = self._settings
        self._settings = ClassSettings.model_construct(given.model_fields_set, **vars(given))

    def __len__(self) -> int:
        return len(self._named) + len(self._unnamed)

    def update(
        self,
        truth: Any,
        prediction: Any,
        *,
        ids: Iterable[Any] | str | None = None,
        batched: bool | None = None,
    ) -> None:
        """Count one mask, a list of masks, or a batch along the first of three or more axes.

        With `ids`, a sample counts once however often it is seen, as when a distributed sampler
        pads its last batch. Pass `batched=False` for a single volume.
        """
        truths = samples_of(truth, "truth", batched)
        predictions = samples_of(prediction, "prediction", batched)
        if truths.keys() != predictions.keys():
            cause = f"has {len(predictions)} samples that do not match the {len(truths)} true ones"
            raise input_error("prediction", cause, "pass one prediction for each truth.")
        rows = [_count(truths[key], predictions[key]) for key in truths]
        names = _sample_names(ids) if ids is not None else None
        if names is None and isinstance(truth, Mapping):
            names = list(truths)
        if names is None:
            self._unnamed += rows
        elif len(names) != len(rows):
            raise input_error("ids", f"are {len(names)} for {len(rows)} masks", "give one each.")
        else:
            self._named |= self._new_samples(zip(names, rows, strict=True))

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        if other._settings != self._settings:
            raise input_error("accumulators", "have different classes", "create them alike.")
        total = copy.copy(self)
        total._named = self._named | self._new_samples(other._named.items())
        total._unnamed = self._unnamed + other._unnamed
        return total

    def __radd__(self, other: int) -> "Accumulator":
        """The built-in `sum` starts from 0."""
        return self + self._emptied() if other == 0 else NotImplemented

    def reset(self) -> None:
        self._named, self._unnamed = {}, []

    def results(self, *, name: str = "prediction", resamples: int = 0) -> Results:
        """Every convention, under that model name. `resamples` turns bootstrap intervals on."""
        if not len(self):
            raise input_error("Accumulator", "has counted nothing", "call update first.")
        ids = sorted(self._named, key=natural_key)
        pairs = SampleTable.of([*(self._named[id_] for id_ in ids), *self._unnamed])
        ids += [f"#{index}" for index in range(len(self._unnamed))]
        space = self._label_space(pairs)
        mistakes = likely_mistakes(pairs, space, self._settings)
        refuse(Problem("truth", m.message, m.remedy) for m in mistakes if m.fatal)
        roster = Roster(ids, Partition.of(describe_samples(ids, None, None).groups))
        scorer = LabelMapScorer(ids, roster.groups, space, {"pairs": pairs})
        evaluation = Evaluation(
            "semantic",
            space.names,
            space.colours,
            Uncertainty(resamples=resamples),
            [*space.warnings, *map(str, mistakes)],
            region_names=scorer.region_names,
        )
        document = summarise({name: Entrant(scorer)}, roster, evaluation)
        return Results(document, {name: {"id": ids, **scorer.per_sample()}})

    def scores(self) -> dict[str, float | None]:
        """The score under each convention, None where undefined or not applicable."""
        return self.results().scores["prediction"]

    def _emptied(self) -> "Accumulator":
        empty = copy.copy(self)
        empty.reset()
        return empty

    def _new_samples(self, samples: Iterable[tuple[str, Rows]]) -> dict[str, Rows]:
        added: dict[str, Rows] = {}
        for name, rows in samples:
            seen = self._named.get(name) or added.setdefault(name, rows)
            if seen is not rows and not all(np.array_equal(seen[c], rows[c]) for c in rows):
                remedy = "give each sample its own id, and call reset between epochs."
                raise input_error(f"sample {name}", "was seen before with other masks", remedy)
        return added

    def _label_space(self, pairs: SampleTable) -> LabelSpace:
        seen = {side: np.unique(pairs[side]) for side in ("truth", "prediction")}
        space = build_label_space(
            self._settings,
            table=declared_table(self._settings),
            truth_values=seen["truth"],
            prediction_values=seen["prediction"],
        )
        for side, labels in (("truth", space.truth), ("prediction", space.prediction)):
            strays = seen[side][labels.undeclared(seen[side])].tolist()
            if strays and not self._settings.allow_strays:
                raise input_error(
                    side,
                    f"holds undeclared label values: {some_names([*map(describe_raw, strays)], 8)}",
                    "declare them with classes, ignore or binary, or pass allow_strays=True.",
                )
        return space


def _sample_names(ids: Any) -> list[str]:
    ids = ids.tolist() if hasattr(ids, "tolist") else ids
    return [str(ids)] if isinstance(ids, str | int) else [str(id_) for id_ in ids]


def _runs(array: Any, name: str) -> Runs:
    # The general reader's checks would take longer than the counting of an ordinary image.
    if type(array) is np.ndarray and array.ndim == 2 and (runs := plain_runs(array)) is not None:
        return runs
    mask = array_mask(array, None, name)
    return mask.read(0, mask.shape[0])


def _count(truth: Any, prediction: Any) -> Rows:
    true, predicted = _runs(truth, "truth"), _runs(prediction, "prediction")
    if true.shape != predicted.shape:
        cause = f"has shape {predicted.shape}, but its truth has {true.shape}"
        raise input_error("prediction", cause, "take the argmax of scores, and resize alike.")
    return count_pairs(true, predicted)
