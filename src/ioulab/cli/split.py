"""`ioulab split`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ioulab.cli import options
from ioulab.cli.options import given
from ioulab.errors import input_error
from ioulab.phrases import some_names

if TYPE_CHECKING:
    from ioulab.splits.division import Division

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
    balance: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also balance these categories or numbers of the manifest."),
    ] = None,
    blocks: Annotated[
        str | None, Option(metavar="SIZE", help="Keep samples together in squares, as in 5km.")
    ] = None,
    buffer: Annotated[
        str | None,
        Option(metavar="DISTANCE", help="Train on nothing this near a test sample, as in 500m."),
    ] = None,
    coordinates: Annotated[
        str | None, Option(metavar="X,Y", help="The manifest's columns that place each sample.")
    ] = None,
    crs: Annotated[
        str | None, Option(metavar="EPSG:N", help="The system of coordinates that name none.")
    ] = None,
    validation: Annotated[
        str | None,
        Option(metavar="SHARE", help="Validate on this share of each fold's training samples."),
    ] = None,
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
    class_table: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write every class's count in each fold.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Divide samples into folds with matching class shares, or audit a split."""
    from ioulab.api.split import split_and_assess
    from ioulab.pipeline.split_files import classes_csv, divisions_csv
    from ioulab.store.folder import write_file

    if audit and extend:
        raise input_error("--audit", "cannot be combined with --extend", "give one of them.")
    _check_out("--out", out, source, manifest, pins, audit)
    _check_out("--class-table", class_table, source, manifest, pins, audit, extend, out)
    settings = given(
        folds=folds,
        fractions=None if fractions is None else _fractions(fractions),
        method=method,
        objective=objective,
        seed=seed,
        repeats=repeats,
        balance=options.listed(balance),
        blocks=blocks,
        buffer=buffer,
        coordinates=coordinates,
        crs=crs,
        validation=validation,
        pins=pins,
        file=audit,
    )
    dataset = options.dataset_settings(locals(), cluster=given(workers=workers, address=scheduler))
    divisions, qualities = split_and_assess(source, settings, dataset, extend)
    if lists:
        _write_lists(lists, divisions)
    if out:
        write_file(out, divisions_csv(divisions))
    if class_table:
        write_file(class_table, classes_csv(qualities))
    prints_folds = not (out or audit or as_json)
    if prints_folds:
        sys.stdout.write(divisions_csv(divisions))
    _show(divisions, qualities, as_json, to_stderr=prints_folds)
    if audit and any(found for quality in qualities for found in quality["leaks"].values()):
        raise typer.Exit(1)


def _check_out(flag: str, out: Path | None, *others: str | Path | None) -> None:
    if out is None:
        return
    if out.is_dir():
        raise input_error(out, "is a folder", f"give {flag} a file's name, ending in .csv.")
    if any(path and Path(path).resolve() == out.resolve() for path in others):
        cause = "is also named by another argument, and would be lost"
        raise input_error(out, cause, f"choose another {flag}.")


def _write_lists(folder: Path, divisions: list["Division"]) -> None:
    """The folder is the user's, so what an earlier split left there is named and not deleted."""
    from ioulab.pipeline.split_files import write_lists

    written = write_lists(folder, divisions)
    patterns = ("val.txt", "fold-*/*.txt", "repeat-*/**/*.txt")
    if stale := {path for pattern in patterns for path in folder.glob(pattern)} - written:
        names = some_names(sorted(map(str, stale)))
        print(f"Warning: These lists are not part of this split: {names}.", file=sys.stderr)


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
    divisions: list["Division"], qualities: list[dict[str, Any]], as_json: bool, to_stderr: bool
) -> None:
    from ioulab.report.wording import printable
    from ioulab.splits.quality import describe

    if as_json:
        document = {
            "format": _JSON_FORMAT,
            "repeats": qualities,
            "assignments": [division.kept for division in divisions],
            "withheld": [division.withheld for division in divisions],
        }
        print(json.dumps(document, allow_nan=False))
    else:
        for repeat, quality in enumerate(qualities):
            heading = f"Repeat {repeat}: " if len(qualities) > 1 else ""
            lines = map(printable, (heading + describe(quality)).split("\n"))
            print(*lines, sep="\n", file=sys.stderr if to_stderr else sys.stdout)
    for warning in dict.fromkeys(w for quality in qualities for w in quality["warnings"]):
        print(f"Warning: {warning}", file=sys.stderr)
