"""Adds to a census what one split's settings ask for: columns to balance, and places."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ioulab.config.split import Split
from ioulab.errors import InputError, input_error
from ioulab.phrases import some_names
from ioulab.readers.manifest_columns import balance_column, listed_places, read_manifest
from ioulab.readers.spreadsheet import Sheet
from ioulab.splits.census import Census
from ioulab.splits.places import Places
from ioulab.splits.systems import UNKNOWN_SYSTEM, locate


def census_for_split(
    census: Census, settings: Split, manifest: str | None, encoding: str | None
) -> Census:
    @functools.cache
    def sheet() -> Sheet | None:
        return read_manifest(manifest, census.ids, encoding) if manifest else None

    if settings.balance or settings.coordinates:
        if (listed := sheet()) is None:
            subject = "balance" if settings.balance else "coordinates"
            raise input_error(subject, "names columns of a manifest", "give the manifest too.")
        columns = [balance_column(listed, name) for name in dict.fromkeys(settings.balance)]
        census = replace(census, columns=columns)
    # Where nothing asks for places they only add a distance to the quality, so may be lacking.
    with contextlib.nullcontext() if settings.needs_places else contextlib.suppress(InputError):
        census = census.at(_places(census, settings, sheet), settings)
    return census


def _places(census: Census, settings: Split, manifest: Callable[[], Sheet | None]) -> Places:
    """From the columns that the settings name, else from the masks, else from usual columns."""
    unplaced = [sample for sample in census.ids if sample not in census.footprints]
    if not (unplaced or settings.coordinates):
        footprints = [census.footprints[sample] for sample in census.ids]
        systems, boxes = [f[0] for f in footprints], np.array([f[1:] for f in footprints])
    elif (sheet := manifest()) and (listed := listed_places(sheet, settings.coordinates)):
        systems, boxes = listed
    else:
        raise input_error(
            some_names(unplaced),
            "cannot be placed on a map, as blocks and a buffer need",
            "give georeferenced masks, or a manifest with the columns lon and lat, or x and y; "
            "or name other columns with 'coordinates'.",
        )
    default = settings.crs or UNKNOWN_SYSTEM
    return locate(census.ids, [system or default for system in systems], boxes)
