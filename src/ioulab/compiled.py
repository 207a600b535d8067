"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

logger = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads scale."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba can write neither beside the source nor in the home folder
        logger.debug("%s is compiled anew; set NUMBA_CACHE_DIR to keep it", function.__name__)
        return cast(Function, numba.njit(**options)(function))
