"""The table of classes by fold, from a split's quality."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_MOST_CLASSES, _MOST_FOLDS, _LONGEST_NAME = 24, 10, 24


def class_rows(qualities: Sequence[Mapping[str, Any]]) -> Iterator[tuple[Any, ...]]:
    """A header, then a row for each repeat, class and fold. A count is of pixels or objects."""
    yield "repeat", "class", "fold", "samples", "count", "share"
    for repeat, quality in enumerate(qualities):
        tables = quality["fold_samples"], quality["fold_counts"], quality["fold_shares"]
        for column, name in enumerate(quality["classes"]):
            for row, fold in enumerate(quality["folds"]):
                samples, count, share = (table[row][column] for table in tables)
                yield repeat, name, fold, samples, int(count) if count % 1 == 0 else count, share


def class_lines(quality: Mapping[str, Any]) -> list[str]:
    """For a terminal: each class's share of each fold, and how many samples there hold it."""
    classes = [column for column, share in enumerate(quality["class_shares"]) if share]
    if not classes:
        return []
    caption = "Classes by fold: percent of the fold (samples that hold the class)"
    if len(classes) > _MOST_CLASSES:
        rarest = sorted(classes, key=quality["class_shares"].__getitem__)[:_MOST_CLASSES]
        caption += f"; the rarest {_MOST_CLASSES} of {len(classes):,} classes"
        classes = sorted(rarest)
    folds = quality["folds"][:_MOST_FOLDS]
    if len(folds) < len(quality["folds"]):
        caption += f"; the first {_MOST_FOLDS} folds"
    rows = [["", "all", *folds]]
    for column in classes:
        shares = [quality["class_shares"], *quality["fold_shares"][:_MOST_FOLDS]]
        holders = [in_fold[column] for in_fold in quality["fold_samples"]]
        cells = (
            f"{100 * share[column]:.3g} ({samples:,})" if samples else "none"
            for share, samples in zip(shares, [sum(holders), *holders], strict=False)
        )
        rows.append([quality["classes"][column][:_LONGEST_NAME], *cells])
    name_width, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    aligned = ([name.ljust(name_width), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return [caption, *map("  ".join, aligned)]
