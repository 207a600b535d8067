"""`ioulab evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ioulab.cli import options
from ioulab.cli.output import show_results


def evaluate(
    truth: options.Truth,
    predictions: options.Predictions,
    classes: options.Classes = None,
    binary: options.Binary = False,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    allow_strays: options.AllowStrays = False,
    truth_map: options.TruthMap = None,
    prediction_map: options.PredictionMap = None,
    group: options.Group = None,
    manifest: options.Manifest = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
    resize: options.Resize = None,
    align: options.Align = None,
    burn: options.Burn = None,
    threshold: options.Threshold = None,
    truth_threshold: options.TruthThreshold = None,
    channels: options.Channels = None,
    truth_channels: options.TruthChannels = None,
    suffix: options.Suffix = None,
    truth_suffix: options.TruthSuffix = None,
    boundary: Annotated[bool, Option("--boundary", help="Add Boundary and trimap IoU.")] = False,
    boundary_width: Annotated[
        str | None, Option(metavar="WIDTH", help="Pixels, a share of the diagonal (2%), or 3mm.")
    ] = None,
    objects: Annotated[bool, Option("--objects", help="Add the size-fair scores.")] = False,
    instances: Annotated[
        str | None, Option(metavar="PATH", help="Maps of instance ids for those scores.")
    ] = None,
    pixiou: Annotated[bool, Option("--pixiou", help="Add pixiou-reconstructed.")] = False,
    surface: Annotated[
        bool, Option("--surface", help="Add HD95, ASSD, surface Dice and DAVIS's F.")
    ] = False,
    tolerance: Annotated[
        str | None, Option(metavar="LENGTH", help="Surface Dice's: 2, or liver:5,spleen:3.")
    ] = None,
    proposals: Annotated[
        bool, Option("--proposals", help="Match predicted ids, as in DAVIS's unsupervised task.")
    ] = False,
    lesions: Annotated[bool, Option("--lesions", help="Add BraTS's lesion-wise scores.")] = False,
    spacing: Annotated[
        str | None, Option(metavar="MM,MM,MM", help="A pixel's size, if the files do not say.")
    ] = None,
    headline: Annotated[
        str | None, Option(metavar="NAME", help="The score that orders the models.")
    ] = None,
    rank_by: Annotated[
        list[str] | None, Option(metavar="NAME", help="A score to rank by, as challenges do.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="The per-class table's columns, such as iou,f1.")
    ] = None,
    errors: Annotated[bool, Option("--errors", help="Say what kind each error is.")] = False,
    error_raster: Annotated[
        bool, Option("--error-raster", help="Write a GeoTIFF of where each map is wrong.")
    ] = False,
    images: Annotated[
        str | None, Option(metavar="DIR", help="The photographs, to draw the pictures over.")
    ] = None,
    folds: Annotated[Path | None, Option(metavar="FILE", help="Also score each fold.")] = None,
    task: options.Task = None,
    box_format: options.BoxFormat = None,
    truth_box_format: options.TruthBoxFormat = None,
    score_column: options.ScoreColumn = None,
    image_sizes: options.ImageSizes = None,
    subset: options.Subset = None,
    voc_pixels: options.VocPixels = None,
    id_divisor: options.IdDivisor = None,
    components: options.Components = None,
    iou_threshold: Annotated[
        list[float] | None, Option(metavar="T", help="Also give AP at this threshold.")
    ] = None,
    max_detections: Annotated[
        list[int] | None, Option(metavar="N", help="COCO's limits, by default 1, 10 and 100.")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="S", help="The least score that counts for PQ and plain IoU.")
    ] = None,
    area: Annotated[
        str | None, Option(metavar="coco|box|mask", help="What sets a predicted mask's size.")
    ] = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the stores, results and report here.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    performance_report: Annotated[
        str | None,
        Option(metavar="FILE", help="Save Dask's HTML report; threads give way to processes."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score predictions under every convention."""
    from ioulab.api.evaluate import evaluate

    settings = options.dataset_settings(
        locals(),
        folds=folds,
        out=out,
        workers=workers,
        scheduler=scheduler,
        performance_report=performance_report,
    )
    results = evaluate(truth, options.named_models(predictions), **settings)
    show_results(results.document, out, as_json)
