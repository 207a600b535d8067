"""What one model takes each class for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ioulab.report.heat_map import HeatCell, heat_map, shade_colour
from ioulab.report.markup import table, tag
from ioulab.report.pictures.picture import data_url, paletted
from ioulab.report.sections.parts import figure, side_by_side
from ioulab.report.wording import percentage

# Beyond this, cells are too many to label, and the matrix is a picture.
_MOST_LABELLED_CLASSES = 22
_PICTURE_SIDE = 512
_SHADES = 16
_LISTED_CONFUSIONS = 8


def confusion_figures(details: Mapping[str, Any], class_names: Sequence[str]) -> Markup | None:
    """The matrix, as shares of each class's truth, beside its largest errors."""
    if not (confusion := details.get("confusion")):
        return None
    truth, prediction, count = (np.array(confusion[k]) for k in ("truth", "prediction", "count"))
    # An object can be taken for the background, and the background for an object.
    has_objects = "truth_objects" in details
    is_scored = ((truth >= 0) | has_objects) & (count > 0)
    if not is_scored.any():
        return None
    names = [*class_names, "background" if has_objects else "no class"]
    truth, prediction = (side[is_scored] % len(names) for side in (truth, prediction))
    count = count[is_scored]
    share = count / np.bincount(truth, count)[truth]
    errors = np.flatnonzero(truth != prediction)
    weight = count if has_objects else share
    largest = errors[np.argsort(-weight[errors], kind="stable")[:_LISTED_CONFUSIONS]]
    rows = [
        [
            names[truth[i]],
            names[prediction[i]],
            *[f"{count[i]:,}"] * has_objects,
            percentage(share[i]),
        ]
        for i in largest
    ]
    scope = ""
    if has_objects:
        least = confusion["threshold"]
        scope = " At IoU 0.5" + ("." if least is None else f", from confidence {least:g}.")
        scope += " The background's row has the false detections, and its column the misses."
    listing = table(["Truth", "Taken for", *["Count"] * has_objects, "Share"], rows, text=2)
    caption = f"As a share of the truth's {'objects' if has_objects else 'pixels'} of that class."
    return side_by_side(
        _matrix(truth, prediction, share, names, scope, count if has_objects else None),
        figure("Largest confusions", caption, listing) if rows else None,
    )


def _matrix(
    truth: NDArray[Any],
    prediction: NDArray[Any],
    share: NDArray[Any],
    names: Sequence[str],
    scope: str,
    count: NDArray[Any] | None,
) -> Markup:
    """Cells state their `count` if there is one, and else their share."""
    present = np.union1d(truth, prediction)
    row, column = np.searchsorted(present, truth), np.searchsorted(present, prediction)
    side = min(len(present), _PICTURE_SIDE)
    shares = np.zeros((side, side))
    # Where classes outnumber the picture's pixels, a pixel shows the largest of its cells.
    np.maximum.at(shares, (row * side // len(present), column * side // len(present)), share)
    if len(present) > _MOST_LABELLED_CLASSES:
        caption = (
            f"Rows are truth and columns prediction, for the {len(present)} classes that occur, "
            "in order. Darker is a larger share of the row."
        )
        return figure("Confusion matrix", caption + scope, _picture(shares))
    columns = [names[index] for index in present]
    rows = np.unique(row)
    patches = [
        [_patch(shares[r, c], columns[r], columns[c], r == c) for c in range(side)] for r in rows
    ]
    caption = "Percent of each truth class (row) that is given each class (column)."
    if count is not None:
        caption = "Objects of each truth class (row) that are given each class (column)."
        for r, c, objects in zip(np.searchsorted(rows, row), column, count, strict=True):
            patches[r][c] = replace(patches[r][c], text=f"{objects:,}")
    return figure(
        "Confusion matrix", caption + scope, heat_map([columns[r] for r in rows], columns, patches)
    )


def _patch(share: float, truth: str, prediction: str, is_right: bool) -> HeatCell:
    if not share:
        return HeatCell()
    text = f"{100 * share:.0f}" if share >= 0.005 else "·"
    # The square root keeps small confusions visible.
    shade = share if is_right else -np.sqrt(share)
    return HeatCell(text, float(shade), f"{truth} taken for {prediction}: {percentage(share)}")


def _picture(shares: NDArray[np.float64]) -> Markup:
    shades = np.rint(np.sqrt(shares) * (_SHADES - 1)).astype(int)
    colours = [shade_colour(step / (_SHADES - 1)) for step in range(_SHADES)]
    url = data_url(paletted(shades, colours), "PNG")
    return tag("img", src=url, alt="The confusion matrix", class_="matrix")
