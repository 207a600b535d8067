"""What ioulab must know of a file format. `registry` lists them all."""

from collections.abc import Callable
from dataclasses import dataclass

from ioulab.config.source import Source
from ioulab.readers.raster import Raster
from ioulab.readers.source_file import SourceFile


@dataclass(frozen=True)
class RasterFormat:
    name: str  # as messages call one such file
    extensions: tuple[str, ...]
    signatures: tuple[bytes, ...]  # how a file starts; with none, its extension must tell
    # `open` imports the format's library itself, so that listing a folder imports none.
    open: Callable[[SourceFile, Source], Raster]
    settings: tuple[str, ...] = ()  # the format-specific source settings that it uses
    sidecars: tuple[str, ...] = ()  # the endings of files that belong to one of the same stem
    is_general: bool = False  # such files also hold things like weights and colour tables
