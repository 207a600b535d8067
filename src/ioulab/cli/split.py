"""`ioulab split`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ioulab.cli import options
from ioulab.cli.options import given
from ioulab.errors import input_error

_JSON_FORMAT = 1


def split(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="Masks, a store, or a table of ids and class counts.")
    ],
    folds: Annotated[int | None, Option(metavar="K", help="Equal folds; 5 by default.")] = None,
    fractions: Annotated[
        str | None, Option(metavar="LIST", help="Uneven parts: 0.7,0.1,0.2 or fit=0.8,check=0.2.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="anneal|wdes|ips|random", help="The default is anneal.")
    ] = None,
    objective: Annotated[
        str | None,
        Option(metavar="NAME", help="anneal: shares, counts, similarity; wdes: counts, lwd."),
    ] = None,
    seed: Annotated[int | None, Option(metavar="S", help="0 by default.")] = None,
    repeats: Annotated[int | None, Option(metavar="R", help="Independent splits to make.")] = None,
    pins: Annotated[
        str | None, Option(metavar="FILE", help="An id,fold table of samples with fixed folds.")
    ] = None,
    extend: Annotated[
        str | None, Option(metavar="FILE", help="Add new samples to this split; move no old one.")
    ] = None,
    audit: Annotated[
        str | None, Option(metavar="FILE", help="Judge this split instead. Leaks give status 1.")
    ] = None,
    group: options.Group = None,
    manifest: options.Manifest = None,
    encoding: options.Encoding = None,
    classes: options.Classes = None,
    binary: options.Binary = False,
    ignore: options.Ignore = None,
    allow_strays: options.AllowStrays = False,
    truth_map: options.TruthMap = None,
    # There is only the truth, so its options also go by their short names.
    truth_suffix: Annotated[
        str | None,
        Option("--truth-suffix", "--suffix", metavar="TEXT", help="The end of each mask's name."),
    ] = None,
    truth_threshold: Annotated[
        float | None,
        Option("--truth-threshold", "--threshold", metavar="T", help="Above this is foreground."),
    ] = None,
    truth_channels: Annotated[
        str | None,
        Option("--truth-channels", "--channels", metavar="KIND", help="What the channels hold."),
    ] = None,
    task: options.Task = None,
    box_format: options.BoxFormat = None,
    subset: options.Subset = None,
    voc_pixels: options.VocPixels = None,
    components: options.Components = None,
    id_divisor: options.IdDivisor = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write id,fold here, not to standard output.")
    ] = None,
    lists: Annotated[
        Path | None, Option(metavar="DIR", help="Also write lists of ids for training code.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Divide samples into folds with matching class shares, or audit a split."""
    from ioulab.api.split import split_and_assess
    from ioulab.pipeline.split_files import folds_csv, write_lists
    from ioulab.store.folder import write_file

    if audit and extend:
        raise input_error("--audit", "cannot be combined with --extend", "give one of them.")
    if out:
        _check_out(out, source, manifest, pins, audit)
    settings = given(
        folds=folds,
        fractions=None if fractions is None else _fractions(fractions),
        method=method,
        objective=objective,
        seed=seed,
        repeats=repeats,
        pins=pins,
        file=audit,
    )
    dataset = options.dataset_settings(locals(), cluster=given(workers=workers, address=scheduler))
    placed, qualities = split_and_assess(source, settings, dataset, extend)
    if lists:
        write_lists(lists, placed)
    if out:
        write_file(out, folds_csv(placed))
    prints_folds = not (out or audit or as_json)
    if prints_folds:
        sys.stdout.write(folds_csv(placed))
    _show(placed, qualities, as_json, to_stderr=prints_folds)
    if audit and any(found for quality in qualities for found in quality["leaks"].values()):
        raise typer.Exit(1)


def _check_out(out: Path, *inputs: str | None) -> None:
    if out.is_dir():
        raise input_error(out, "is a folder", "name a file, such as folds.csv.")
    if any(path and Path(path).resolve() == out.resolve() for path in inputs):
        raise input_error(out, "is also an input, and would be lost", "choose another --out.")


def _fractions(text: str) -> Any:
    entries = [entry.replace(":", "=").rpartition("=") for entry in text.split(",")]
    named = {name.strip(): value.strip() for name, _, value in entries}
    if set(named) == {""}:
        return [value.strip() for *_, value in entries]
    if len(named) < len(entries) or "" in named:
        remedy = "write 0.7,0.1,0.2 or train=0.7,val=0.1,test=0.2."
        raise input_error(f"--fractions {text}", "needs another name for each part", remedy)
    return named


def _show(
    placed: list[dict[str, str]], qualities: list[dict[str, Any]], as_json: bool, to_stderr: bool
) -> None:
    from ioulab.splits.quality import describe

    if as_json:
        document = {"format": _JSON_FORMAT, "repeats": qualities, "assignments": placed}
        print(json.dumps(document, allow_nan=False))
    else:
        for repeat, quality in enumerate(qualities):
            heading = f"Repeat {repeat}: " if len(qualities) > 1 else ""
            print(heading + describe(quality), file=sys.stderr if to_stderr else sys.stdout)
    for warning in dict.fromkeys(w for quality in qualities for w in quality["warnings"]):
        print(f"Warning: {warning}", file=sys.stderr)
