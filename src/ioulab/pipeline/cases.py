"""cases.csv, with a row for each model, sample and class. The workers write it batch by batch."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

from ioulab.conventions.case_table import CaseTable
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.job.job import Job
from ioulab.report.tables import to_csv
from ioulab.store.folder import write_file
from ioulab.tasks.counted import Counted

CASES_FILE = "cases.csv"
_MOST_ROWS_UNASKED = 100_000
# The client holds the text of so many batches at a time.
_BATCHES_AT_ONCE = 16


def write_cases(job: Job, counted: Mapping[str, Counted]) -> None:
    """Write the file if it is wanted. Otherwise remove any that an earlier run has left."""
    scorers = {m: c.scorer for m, c in counted.items() if isinstance(c.scorer, LabelMapScorer)}
    rows = sum(len(scorer.sample_ids) * len(_labels(scorer)) for scorer in scorers.values())
    is_wanted = rows <= _MOST_ROWS_UNASKED if job.dataset.cases is None else job.dataset.cases
    if scorers and is_wanted:
        write_file(job.out / CASES_FILE, _text(job, scorers))
    else:
        (job.out / CASES_FILE).unlink(missing_ok=True)


def _labels(scorer: LabelMapScorer) -> list[tuple[str, str]]:
    classes = [("class", name) for name in scorer.space.names]
    return classes + [("region", name) for name in scorer.region_names]


def _text(job: Job, scorers: Mapping[str, LabelMapScorer]) -> Iterator[bytes]:
    columns = list(dict.fromkeys(name for s in scorers.values() for name in s.case_columns))
    yield to_csv([["model", "id", "kind", "class", *columns]]).encode()
    for model, scorer in scorers.items():
        calls = [
            functools.partial(_rows, model, scorer.sample_ids[span], _labels(scorer), columns, make)
            for span, make in scorer.case_tables()
        ]
        yield from job.runner.stream(f"list cases {model}", calls, _BATCHES_AT_ONCE)


def _rows(
    model: str,
    sample_ids: Sequence[str],
    labels: Sequence[tuple[str, str]],
    columns: Sequence[str],
    make_table: Callable[[], CaseTable],
) -> bytes:
    table = make_table()
    keys = [(model, sample_id, *label) for sample_id in sample_ids for label in labels]
    values = [table[n].ravel().tolist() if n in table else [None] * len(keys) for n in columns]
    rows = ([*key, *figures] for key, *figures in zip(keys, *values, strict=True))
    return to_csv(rows).encode(errors="backslashreplace")
