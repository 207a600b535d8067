"""Content digests, which key everything that is stored."""

import json
from collections.abc import Iterable
from typing import Any

import xxhash


def digest_bytes(*buffers: Any) -> str:
    """XXH3-128 of contiguous buffers. It detects change and damage, not forgery."""
    state = xxhash.xxh3_128()
    for buffer in buffers:
        state.update(buffer)
    return state.hexdigest()


def digest_texts(texts: Iterable[str]) -> str:
    return digest_bytes("\0".join(texts).encode(errors="surrogateescape"))


def digest_json(value: Any) -> str:
    return digest_bytes(json.dumps(value, sort_keys=True).encode())


def versioned(rule: str, version: int) -> str:
    """A stored value's rule, with the version of the code that made the value.

    Version 1 adds nothing, so what was stored in format 1 still has its key.
    """
    return rule if version == 1 else f"{rule} version {version}"
