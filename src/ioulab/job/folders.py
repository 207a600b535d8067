"""Names of folders for things that users have named."""

import re
from collections import Counter
from collections.abc import Collection

from ioulab.digests import digest_texts
from ioulab.store.folder import list_names


def folder_name(name: str) -> str:
    """A name that is safe in paths and Snakemake wildcards, and distinct for distinct names."""
    return name if _safe(name) == name and name else marked_name(name)


def marked_name(name: str) -> str:
    """A safe name that ends in a digest of the real one."""
    return f"{_safe(name)}-{digest_texts([name])[:8]}"


def folder_names(names: Collection[str], parent: str) -> dict[str, str]:
    """Folders in `parent` that stay apart on a disk that ignores case, as UNet and unet would not.

    Such names get a digest added, unless each already has a folder, and so the disk keeps case.
    """
    folders = {name: folder_name(name) for name in names}
    spellings = Counter(folder.lower() for folder in folders.values())
    if clashing := [name for name in names if spellings[folders[name].lower()] > 1]:
        present = set(list_names(parent))
        lacking = {folders[name].lower() for name in clashing if folders[name] not in present}
        folders |= {n: marked_name(n) for n in clashing if folders[n].lower() in lacking}
    return folders


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+|^[.-]", "_", name)[:80]
