"""Fetching a file into the user's cache, with its size and progress on show."""

import functools
import logging
from pathlib import Path

import pooch
import requests
from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from ioulab.errors import input_error
from ioulab.report.wording import printable

_TIMEOUT_SECONDS = 30  # for the connection, and then for each piece of the answer
_PIECE_BYTES = 2**16
_REMEDY = "try again later, or get the data yourself and give its folder as --data."


def download(url: str, terms: str | None) -> Path:
    """The file in the cache, fetched first if need be. It enters the cache only when whole."""
    pooch.get_logger().setLevel(logging.WARNING)
    fetch = functools.partial(_fetch, terms=terms)
    try:
        return Path(pooch.retrieve(url, None, path=pooch.os_cache("ioulab"), downloader=fetch))
    except requests.RequestException as error:
        raise input_error(url, f"could not be downloaded ({_reason(error)})", _REMEDY) from error


def _fetch(url: str, file: str, _cache: object, terms: str | None) -> None:
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    console.print(f"Downloading {printable(url)}")
    console.print(f"  Terms: {printable(terms or 'none are stated.')}")
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise input_error(url, "gave a web page, such as one to log in, not data", _REMEDY)
        size = _stated_size(response)
        console.print(f"  Size: {decimal(size) if size else 'the server does not say.'}")
        columns = ("  ", BarColumn(), DownloadColumn(), TransferSpeedColumn())
        with Progress(*columns, console=console) as progress, Path(file).open("wb") as stream:
            bar = progress.add_task(url, total=size)
            for piece in response.iter_content(_PIECE_BYTES):
                progress.advance(bar, stream.write(piece))
            progress.update(bar, total=stream.tell())


def _stated_size(response: requests.Response) -> int | None:
    """The length of a compressed answer is not that of the file."""
    length = response.headers.get("Content-Length", "")
    is_of_file = length.isdecimal() and "Content-Encoding" not in response.headers
    return int(length) if is_of_file else None


def _reason(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"{error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "it was cut short"
    return type(error).__name__
