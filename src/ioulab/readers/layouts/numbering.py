"""The labels of classes that a source knows by name."""

from collections.abc import Collection, Mapping

from ioulab.config.source import Source
from ioulab.counting.runs import COLOUR_BASE
from ioulab.errors import input_error
from ioulab.labels.names import name_key
from ioulab.ordering import natural_key
from ioulab.phrases import some_names


def declared_labels(source: Source) -> dict[str, int]:
    """The source's `labels`, by the keys of their names."""
    labels = source.labels or {}
    if isinstance(labels, Mapping):
        return {name_key(name): label for name, label in labels.items()}
    return {name_key(name): label for label, name in enumerate(labels, 1)}


def number_classes(
    names: Collection[str], source: Source, ids: Mapping[str, int] | None = None
) -> tuple[dict[str, int], list[str]]:
    """A label above 0 for each name, and a note unless the user or the file's `ids` chose them."""
    if source.labels is not None:
        declared = declared_labels(source)
        if unknown := sorted(name for name in names if name_key(name) not in declared):
            cause = f"has classes that its 'labels' lack: {some_names(unknown, 8)}"
            raise input_error(source.path, cause, "add them to this source's 'labels'.")
        return {name: declared[name_key(name)] for name in names}, []
    if ids and max(map(abs, ids.values())) >= COLOUR_BASE // 2:
        cause = "has class ids too far from zero to be labels"
        raise input_error(source.path, cause, "number the classes with this source's 'labels'.")
    if ids is not None and min(ids.values(), default=1) > 0:
        return {name: ids[name] for name in names}, []
    if ids is None:
        keys = sorted(set(map(name_key, names)), key=natural_key)
        by_key = {key: label for label, key in enumerate(keys, 1)}
        labels, order = {name: by_key[name_key(name)] for name in names}, "in alphabetical order"
    else:
        lowest = min(ids.values())
        labels, order = {name: ids[name] + 1 - lowest for name in names}, "from 1"
    listed = [f"{name} is {labels[name]}" for name in sorted(labels, key=labels.__getitem__)]
    note = (
        f"The classes of {source.path} are numbered {order}, with 0 as the background: "
        f"{some_names(listed, 5)}. The source's 'labels' can number them otherwise."
    )
    return labels, [note]
