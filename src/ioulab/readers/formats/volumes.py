"""Scanned volumes, turned to the nearest right-anterior-superior orientation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.readers.grids import describe_grid, unplaced_grid, with_facts
from ioulab.readers.raster import Raster


def volume_raster(
    volume: NDArray[Any], affine: NDArray[np.float64] | None, spacing: Sequence[float], **facts: Any
) -> Raster:
    """The axes are x, y, z and any channels. `affine` leads from indices to RAS millimetres.

    Without it, the header's `spacing` in millimetres is all that is known of the grid.
    """
    if affine is None:
        grid = unplaced_grid(volume.shape, spacing)
    else:
        volume, grid = _canonical(volume, affine)
    return Raster.of(
        volume,
        grid=with_facts(grid, order="xyz"),
        is_volume=True,
        channel_axis=volume.ndim - 1 if volume.ndim > 3 else None,
        **facts,
    )


def _canonical(volume: NDArray[Any], affine: NDArray[np.float64]) -> tuple[NDArray[Any], str]:
    from nibabel import orientations

    turn = orientations.io_orientation(affine)
    if np.isnan(turn).any():  # a flat image may give its third axis no direction
        turn = np.array([[0, 1], [1, 1], [2, 1]])
    affine = affine @ orientations.inv_ornt_aff(turn, volume.shape[:3])
    long = [axis for axis in range(3) if volume.shape[axis] > 1]
    reoriented = bool((turn[long, 1] < 0).any() or (np.diff(turn[long, 0]) < 0).any())
    volume = orientations.apply_orientation(volume, turn)
    steps = affine[:3, :3].T
    return volume, describe_grid(
        "scanner", volume.shape[:3], affine[:3, 3], steps, reoriented=reoriented
    )
