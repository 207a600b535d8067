"""Each label less the least label near it, which detectron2 takes for a mask's boundary."""

import numpy as np

from ioulab.counting.intervals import aligned, with_margin
from ioulab.counting.runs import Runs


def label_differences(labels: Runs, width: int) -> Runs:
    """An image less its minimum over squares of side 2·width + 1, in which the outside is 0.

    The labels must not be negative. The result has a margin of one pixel of 0 on every side.
    """
    # A window that leaves the image meets the margin, so shifts may wrap from line to line.
    padded = least = with_margin(labels, 1, 0)
    for stride in (1, -1, padded.shape[1], -padded.shape[1]):
        # A window of `covered` pixels and its copy `step` further on make a longer window.
        covered = 1
        while covered <= width:
            step = min(covered, width + 1 - covered)
            here, further = aligned(least, _shifted(least, step * stride))
            least = here.relabelled(np.minimum(here.values, further.values))
            covered += step
    whole, least = aligned(padded, least)
    return whole.relabelled(whole.values - least.values)


def _shifted(mask: Runs, shift: int) -> Runs:
    """Each pixel moved so far in C order. The mask's first and last run stretch to fill the gap."""
    ends = np.clip(mask.ends + shift, 0, mask.size)
    ends[-1] = mask.size
    is_kept = np.diff(ends, prepend=0) > 0
    return Runs(mask.shape, mask.values[is_kept], ends[is_kept])
