"""The sample ids of images that are named inside a table or a JSON file."""

from collections.abc import Iterable

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.phrases import some_names
from ioulab.readers.formats.registry import MASK_EXTENSIONS
from ioulab.readers.formats.unread import UNREAD_EXTENSIONS
from ioulab.readers.naming import id_from_name


def ids_of_images(names: Iterable[str], source: Source, notes: list[str]) -> dict[str, str]:
    """Each name's id, as if it were a file's. Those without the source's affixes are noted."""
    ids: dict[str, str] = {}
    first_name: dict[str, str] = {}
    left_out = []
    for name in dict.fromkeys(names):
        path = name.replace("\\", "/")
        # Without a known extension, the dots of a name such as 1.2.840 are part of its id.
        has_extension = path.lower().endswith((*MASK_EXTENSIONS, *UNREAD_EXTENSIONS))
        if (sample_id := id_from_name(path if has_extension else f"{path}.png", source)) is None:
            left_out.append(name)
        elif first_name.setdefault(sample_id, name) == name:
            ids[name] = sample_id
        else:
            cause = f"names both {first_name[sample_id]} and {name}, which have the same sample id"
            raise input_error(
                source.path, cause, "rename one, or choose with the source's 'suffix'."
            )
    if not ids:
        cause = f"names no image with its prefix and suffix; it has {some_names(left_out)}"
        raise input_error(source.path, cause, "correct the 'prefix' or 'suffix' of this source.")
    if left_out:
        notes.append(
            f"{len(left_out):,} images of {source.path} lack its prefix or suffix, and are left "
            f"out: {some_names(left_out)}."
        )
    return ids
