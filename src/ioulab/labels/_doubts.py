"""Warnings about classes and settings that can be read in more than one way."""

import shlex
from collections.abc import Iterator, Set

from ioulab.config.classes import ClassSettings
from ioulab.labels._lookup import ClassIndex
from ioulab.labels.names import is_void, spelling_doubts


def doubts(
    settings: ClassSettings, index: ClassIndex, ignored: Set[int], excluded: Set[int]
) -> Iterator[str]:
    yield from index.classes.table.notes
    if "reduce-zero" in settings.truth_map and 0 in settings.ignore and 0 in ignored:
        yield (
            "reduce-zero already makes the truth's 0 void. Ignoring 0 as well voids the first "
            "real class, since ignore applies after the map."
        )
    for c, name in enumerate(index.names):
        if is_void(name) and c not in ignored and c not in excluded:
            flag = f"--ignore {shlex.quote(name)}"
            yield f"'{name}' is scored as a class. If it should not count, add {flag}."
    yield from spelling_doubts(index.names)
    yield from _numbers_that_are_names(settings, index)


def _numbers_that_are_names(settings: ClassSettings, index: ClassIndex) -> Iterator[str]:
    """Among classes called 1, 2 and 3, `exclude: 1` is the value 1, and so the class called 2."""
    unions = [*settings.regions.values(), *settings.categories.values()]
    for label in (label for of in (settings.ignore, settings.exclude, *unions) for label in of):
        if not isinstance(label, int) or str(label) not in index.names:
            continue
        named = index.names.index(str(label))
        is_value = label in index.by_id or label in settings.ignore
        if is_value and index.by_id.get(label) != named:
            yield (
                f"In the settings, {label} is taken as the mask value {label}. For the class "
                f"called '{label}', give its value, {index.ids[named]}."
            )
