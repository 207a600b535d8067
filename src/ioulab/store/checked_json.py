"""JSON files that carry their own checksum, so that damage is never taken for content."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ioulab.digests import digest_json
from ioulab.store.folder import read_file, write_file


def write_checked(
    location: str | Path, content: Mapping[str, Any], indent: int | None = None
) -> None:
    checked = {**content, "checksum": digest_json(content)}
    write_file(location, json.dumps(checked, allow_nan=False, indent=indent) + "\n")


def read_checked(location: str | Path) -> dict[str, Any] | None:
    """None if the file is absent or damaged."""
    try:
        content: dict[str, Any] = json.loads(read_file(str(location)) or b"")
        return content if content.pop("checksum") == digest_json(content) else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
