"""Buffers for kernels to write into."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_BYTES_KEPT = 2**25
_kept = threading.local()


def scratch(name: str, size: int, dtype: Any) -> NDArray[Any]:
    """A buffer that this thread reuses by name, since page faults can cost more than a kernel."""
    size_in_bytes = size * np.dtype(dtype).itemsize
    kept = getattr(_kept, name, None)
    if kept is None or len(kept) < size_in_bytes:
        kept = np.empty(size_in_bytes, np.uint8)
        if size_in_bytes <= _MOST_BYTES_KEPT:
            setattr(_kept, name, kept)
    return kept[:size_in_bytes].view(dtype)
