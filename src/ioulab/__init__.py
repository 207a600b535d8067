"""IoU under every convention at once."""

import importlib
from typing import TYPE_CHECKING, Any

from ioulab.version import __version__

if TYPE_CHECKING:
    from ioulab.accumulator import Accumulator
    from ioulab.api.compare import compare
    from ioulab.api.evaluate import evaluate
    from ioulab.api.matrix import evaluate_matrices
    from ioulab.api.split import split
    from ioulab.errors import InputError
    from ioulab.results import Comparison, Results
    from ioulab.splits import BalancedKFold
    from ioulab.store.pixels import open_masks, read_mask

__all__ = [
    "Accumulator",
    "BalancedKFold",
    "Comparison",
    "InputError",
    "Results",
    "__version__",
    "compare",
    "evaluate",
    "evaluate_matrices",
    "open_masks",
    "read_mask",
    "split",
]

# Each is imported on first use, so that `ioulab --help` waits for none of them.
_MODULES = {
    "Accumulator": "ioulab.accumulator",
    "BalancedKFold": "ioulab.splits",
    "Comparison": "ioulab.results",
    "InputError": "ioulab.errors",
    "Results": "ioulab.results",
    "compare": "ioulab.api.compare",
    "evaluate": "ioulab.api.evaluate",
    "evaluate_matrices": "ioulab.api.matrix",
    "open_masks": "ioulab.store.pixels",
    "read_mask": "ioulab.store.pixels",
    "split": "ioulab.api.split",
}
_SUBPACKAGES = ("geometry", "losses", "splits")
# Left out of `dir`, so that tools which look at every name do not import PyTorch.
_WITH_EXTRAS = ("torch",)


def __getattr__(name: str) -> Any:
    if name in (*_SUBPACKAGES, *_WITH_EXTRAS):
        return importlib.import_module(f"ioulab.{name}")
    if name in _MODULES:
        return getattr(importlib.import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'ioulab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
