"""Chunking, order, workers and scheduler never change a count or a score."""

import tempfile

import distributed
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ioulab
from tests.support import as_counter, naive_counts, random_masks, stored_table, write_masks


@pytest.fixture(scope="module")
def scheduler():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield cluster.scheduler_address


def check(seed, arrivals, cluster):
    """The files arrive in batches, so that the stores' parts hold them in any order."""
    truths, predictions = random_masks(seed, len(arrivals))
    options = {"classes": 4, "uncertainty": {"resamples": 20}}
    with tempfile.TemporaryDirectory() as folder:
        for batch in sorted(set(arrivals)):
            ids = [id_ for id_, at in zip(truths, arrivals, strict=True) if at == batch]
            truth = write_masks(f"{folder}/truth", {id_: truths[id_] for id_ in ids})
            model = write_masks(f"{folder}/prediction", {id_: predictions[id_] for id_ in ids})
            results = ioulab.evaluate(truth, model, out=f"{folder}/out", cluster=cluster, **options)
        keys, table = stored_table(f"{folder}/out/models/prediction/counts.zarr")
    counted = {id_: as_counter(table.rows(index)) for index, id_ in enumerate(keys)}
    assert counted == {id_: naive_counts(truths[id_], predictions[id_]) for id_ in truths}
    at_once = ioulab.evaluate(truths, predictions, workers=1, **options)
    assert results.document["models"] == at_once.document["models"]


CASES = {
    "seed": st.integers(0, 2**16),
    "arrivals": st.lists(st.integers(0, 1), min_size=1, max_size=24),
    "chunk_size": st.integers(1, 6),
}


@settings(max_examples=8)
@given(**CASES, workers=st.integers(1, 4))
def test_on_threads(seed, arrivals, chunk_size, workers):
    check(seed, arrivals, {"workers": workers, "chunk_size": chunk_size})


@settings(max_examples=3)
@given(**CASES)
def test_on_a_cluster_of_two_processes(scheduler, seed, arrivals, chunk_size):
    check(seed, arrivals, {"address": scheduler, "chunk_size": chunk_size})
