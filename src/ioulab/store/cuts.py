"""Where a list of samples is cut into shards, and which earlier shards each new one overlaps."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import xxhash
from numpy.typing import NDArray

from ioulab.ordering import natural_key
from ioulab.store.manifests import ShardEntry


def cut_shards(ids: Sequence[str], most: int) -> list[range]:
    """Spans of at most `most` samples, and on average about two fifths of that.

    A shard starts at each id whose hash is small enough, not at fixed positions. Adding or
    removing a sample therefore changes only the shard that holds it.
    """
    encoded = (sample.encode(errors="surrogatepass") for sample in ids)
    hashes = np.fromiter(map(xxhash.xxh32_intdigest, encoded), np.int64, len(ids))
    starts = sorted({0, *np.flatnonzero(hashes < 2**33 // most).tolist(), len(ids)})
    return [span for ends in pairwise(starts) for span in _halved(range(*ends), hashes, most)]


def _halved(span: range, hashes: NDArray[np.int64], most: int) -> Iterator[range]:
    """Cut a span that is too long at its smallest hash, until every piece fits."""
    if len(span) <= most:
        yield span
        return
    middle = 1 + int(hashes[span.start + 1 : span.stop].argmin())
    yield from _halved(span[:middle], hashes, most)
    yield from _halved(span[middle:], hashes, most)


def earlier_shards(
    shards: Sequence[ShardEntry], spans: Sequence[range], place: Callable[[str], int | None]
) -> list[list[ShardEntry]]:
    """For each new span, the earlier shards that may hold some of its samples.

    `place` gives an id's position in the new list, or where it would be, if that is known.
    """
    starts = [span.start for span in spans]
    by_span: list[list[ShardEntry]] = [[] for _ in spans]
    for shard in shards if spans else ():
        if ends := [at for at in (place(shard.first), place(shard.last)) if at is not None]:
            # With only one end known, the shard may extend by its whole length to either side.
            reach = shard.samples if len(ends) == 1 else 0
            first, last = (
                bisect.bisect(starts, at) for at in (min(ends) - reach, max(ends) + reach)
            )
            for earlier in by_span[max(first - 1, 0) : last]:
                earlier.append(shard)
    return by_span


def place_in_natural_order(ids: Sequence[str]) -> Callable[[str], int]:
    return lambda sample: bisect.bisect_left(ids, natural_key(sample), key=natural_key)
