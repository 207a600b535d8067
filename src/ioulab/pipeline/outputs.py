"""Writes results.json, results.zarr and samples.csv. Workers make the per-sample parts by shard."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ioulab.array_types import Floats
from ioulab.conventions.reduction import Figures
from ioulab.conventions.roster import Codes
from ioulab.counting.tables import offsets_of
from ioulab.digests import digest_texts
from ioulab.job.job import Job
from ioulab.pipeline.cases import write_cases
from ioulab.readers.saved_results import RESULTS_FILE, SAMPLES_FILE
from ioulab.report.labelled import SAMPLE_DIMENSIONS, attributes_of, labelled_arrays, union
from ioulab.report.tables import sample_rows, to_csv
from ioulab.store import figures
from ioulab.store.figures import StoredFigures
from ioulab.store.folder import write_file
from ioulab.store.manifests import Manifest
from ioulab.store.roots import Arrays, Layout, Slab, publish
from ioulab.tasks.counted import Counted
from ioulab.tasks.shards import FIGURES_STORE

RESULTS_STORE = "results.zarr"
# The client holds the text of so many shards at a time.
_SHARDS_AT_ONCE = 128


def results_json(document: Mapping[str, Any]) -> str:
    return json.dumps(document, allow_nan=False) + "\n"


def write_results(job: Job, document: Mapping[str, Any], counted: Mapping[str, Counted]) -> None:
    samples = {model: _ModelSamples(counted[model]) for model in counted}
    for model, of_model in samples.items():
        entries = [stored.shard for stored in of_model.shards]
        Manifest(job.store(model, FIGURES_STORE), figures.KIND, entries).publish_alone()
    names = union([of_model.figure_names for of_model in samples.values()])
    text = results_json(document)
    write_file(job.out / SAMPLES_FILE, _samples_csv(job, samples, names))
    shards = (stored.shard.name for of_model in samples.values() for stored in of_model.shards)
    publish(
        str(job.out / RESULTS_STORE),
        attributes_of(document),
        digest_texts([text, *shards]),
        functools.partial(_labelled, document, samples, names),
        job.runner.map,
        workers_see_it=False,
    )
    write_cases(job, counted)
    write_file(job.out / RESULTS_FILE, text)


class _ModelSamples:
    """One model's sample ids, and the stored shards of their per-sample scores."""

    def __init__(self, counted: Counted) -> None:
        kept = counted.scorer.observe().figures
        self.ids, self.figure_names = counted.scorer.sample_ids, kept.names
        self.shards = [shard for shard in kept.shards if isinstance(shard, StoredFigures)]
        self.starts = offsets_of([stored.shard.samples for stored in self.shards])


def _samples_csv(
    job: Job, samples: Mapping[str, _ModelSamples], names: Sequence[str]
) -> Iterator[bytes]:
    yield to_csv([["model", "id", *names]]).encode()
    for model, of_model in samples.items():
        calls = (
            functools.partial(_csv_rows, model, of_model.ids[start:stop], names, load)
            for load, (start, stop) in zip(of_model.shards, pairwise(of_model.starts), strict=True)
        )
        yield from job.runner.stream(f"tabulate {model}", calls, _SHARDS_AT_ONCE)


def _csv_rows(
    model: str, ids: Sequence[str], names: Sequence[str], load: Callable[[], Figures]
) -> bytes:
    return to_csv(sample_rows(model, ids, names, load())).encode(errors="backslashreplace")


def _labelled(
    document: Mapping[str, Any], samples: Mapping[str, _ModelSamples], names: Sequence[str]
) -> Arrays:
    """The same arrays as `Results.dataset` has."""
    summary_arrays = labelled_arrays(document, names)
    ids = union([of_model.ids for of_model in samples.values()])
    places = [_places(of_model.ids, ids) for of_model in samples.values()]
    layouts = {
        name: Layout(dict(zip(dimensions, np.shape(values), strict=True)), _data_type(values))
        for name, (dimensions, values) in summary_arrays.items()
    }
    sizes = dict(zip(SAMPLE_DIMENSIONS, (len(samples), len(names), len(ids)), strict=True))
    layouts |= {"sample": Layout({"sample": len(ids)}, "str"), "sample_score": Layout(sizes, "f8")}

    def slab(dimension: str, start: int, stop: int) -> Slab:
        if dimension == "sample":
            pieces = [
                _pieces(of_model, its_places, start, stop)
                for of_model, its_places in zip(samples.values(), places, strict=True)
            ]
            return functools.partial(_sample_slab, ids[start:stop], names, pieces)
        return functools.partial(
            dict,
            {
                name: values[start:stop] if isinstance(values, list) else values[..., start:stop]
                for name, (dimensions, values) in summary_arrays.items()
                if dimensions[-1] == dimension
            },
        )

    return Arrays(layouts, slab)


def _data_type(values: Any) -> str:
    return "str" if isinstance(values, list) else "f8"


def _places(model_ids: Sequence[str], ids: Sequence[str]) -> Codes:
    """Where each of a model's samples stands among those of all the models."""
    if model_ids == ids:
        return np.arange(len(ids), dtype=np.int32)
    position = {sample: at for at, sample in enumerate(ids)}
    return np.array([position[sample] for sample in model_ids], np.int32)


# A shard of figures, and for each of its samples the column in a slab, which may lie outside it.
_Piece = tuple[StoredFigures, Codes]


def _pieces(samples: _ModelSamples, places: Codes, start: int, stop: int) -> list[_Piece]:
    inside = np.flatnonzero((start <= places) & (places < stop))
    shards = np.unique(np.searchsorted(samples.starts, inside, "right") - 1).tolist()
    return [
        (samples.shards[at], places[slice(*samples.starts[at : at + 2])] - start) for at in shards
    ]


def _sample_slab(
    ids: Sequence[str], names: Sequence[str], pieces: Sequence[Sequence[_Piece]]
) -> dict[str, Sequence[str] | Floats]:
    values = np.full((len(pieces), len(names), len(ids)), np.nan)
    for of_model, model_pieces in zip(values, pieces, strict=True):
        for load, columns in model_pieces:
            is_inside = (columns >= 0) & (columns < len(ids))
            for name, figure in load().items():
                of_model[names.index(name), columns[is_inside]] = figure[is_inside]
    return {"sample": ids, "sample_score": values}
