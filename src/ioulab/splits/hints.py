"""Whether ids look like the frames of videos or the slices of scans, at a cost that is bounded."""

from collections.abc import Sequence

from ioulab.splits.leaks import likely_groups

_STRETCHES, _IDS_IN_A_STRETCH = 16, 64


def suggested_groups(ids: Sequence[str]) -> tuple[str, list[str]] | None:
    """The pattern that `split` would suggest for ids in natural order, and some of its groups."""
    # A group's ids are neighbours, so whole stretches show it where single ids would not.
    step = max(_IDS_IN_A_STRETCH, len(ids) // _STRETCHES)
    some = [
        sample for at in range(0, len(ids), step) for sample in ids[at : at + _IDS_IN_A_STRETCH]
    ]
    # The bootstrap draws single samples, which divides groups just as a fold for each would.
    return likely_groups(some, {sample: sample for sample in some})
