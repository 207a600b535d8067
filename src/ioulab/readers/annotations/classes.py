"""The classes of a set of objects, and what each side's names and numbers stand for."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.classes import ClassSettings
from ioulab.errors import InputError, input_error
from ioulab.labels.names import is_background, name_key, plain_name, spelling_doubts
from ioulab.labels.presets import PRESETS, ClassSet, ClassTable
from ioulab.limits import MAX_CLASSES
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import ANY_OBJECT, Category, Header
from ioulab.readers.classes import declared_table

Renaming = Mapping[int | str, int | str | tuple[int | str, ...] | None]
Step = Renaming | str


def declared_classes(settings: ClassSettings) -> ClassSet | None:
    """The classes that the user named, if any."""
    if (table := declared_table(settings)) is not None:
        return ClassSet(table)
    if isinstance(settings.classes, str):
        return PRESETS[settings.classes]
    return ClassSet(ClassTable(settings.classes)) if isinstance(settings.classes, tuple) else None


def void_labels(settings: ClassSettings, declared: ClassSet | None) -> frozenset[int | str]:
    """The numbers and names that stand for no class in an id map."""
    keys = {name_key(str(label)) for label in settings.ignore}
    named = [c.number for c in _rows(declared) if name_key(str(c)) in keys and c.number is not None]
    return frozenset([*settings.ignore, *named, *(declared.void_ids if declared else ())])


class ObjectClasses:
    """The classes depend on the truth and the settings alone, so that all models share them.

    A side's codes resolve to class indices. The objects of a code that does not are left out.
    """

    def __init__(
        self, settings: ClassSettings, declared: ClassSet | None, truth: Header, place: str
    ) -> None:
        self._settings, self._declared = settings, _rows(declared)
        self._void_ids = set(declared.void_ids if declared else ())
        self._is_one_class = settings.binary or list(truth.categories.values()) == [ANY_OBJECT]
        is_numbered = not any(category.name for category in truth.categories.values())
        if isinstance(settings.classes, int) and is_numbered and not truth.declares_classes:
            self._declared = [Category(str(n), n) for n in range(settings.classes)]
        self._is_closed = truth.declares_classes or bool(self._declared)
        # Where the classes are merely the numbers that occur, their order means nothing.
        self._is_listed = self._is_closed or not is_numbered
        self._of_files = [*truth.categories.values()]
        mapped = self._mapped(truth.categories, settings.truth_map, self._of_files)
        follows_declared = self._declared and (is_numbered or not truth.declares_classes)
        # The classes in the truth's files come first, and say what a prediction's numbers mean.
        self._true_categories = (
            [] if follows_declared else [*{(c.name, c.number): c for c in mapped.values()}.values()]
        )
        self.names = [str(ANY_OBJECT)] if self._is_one_class else self._all_names(place)
        self.notes = [*(declared.table.notes if declared else ()), *spelling_doubts(self.names)]
        self.of_truth, _ = self._resolve(mapped, place, "truth")
        self._true_classes = set(self.of_truth.values())
        self.kinds: dict[str, NDArray[np.bool_]] = {}
        for code, label in self.of_truth.items():
            if (kind := mapped[code].kind) and not self._is_one_class:
                self.kinds.setdefault(kind, np.zeros(len(self.names), bool))[label] = True
        # Id maps do not say which classes are things: one that occurs only as a crowd looks like
        # stuff. A preset knows which of its classes have instances.
        if self.kinds and not truth.declares_classes and declared and declared.instance_sizes:
            things = np.isin(self.names, list(declared.instance_sizes))
            self.kinds = {"things": things, "stuff": ~things}

    @property
    def scored(self) -> NDArray[np.bool_]:
        """Which classes enter the means."""
        scored = np.ones(len(self.names), bool)
        # Background and ignored classes have no objects. Presets that score every class would give
        # them 0.
        for category in () if self._is_one_class else (*self._true_categories, *self._declared):
            if (index := self._index(category)) is not None and index not in self._true_classes:
                scored[index] &= not (is_background(str(category)) or self._is_ignored(category))
        for label in self._settings.exclude:
            is_number = isinstance(label, int)
            known = self._numbering({label}).get(label) if is_number else Category(str(label))
            if known is None or (index := self._index(known)) is None:
                remedy = f"name one of {some_names(self.names, 25)}."
                raise input_error("exclude", f"'{label}' is not a class", remedy)
            scored[index] = False
        return scored

    def of_prediction(
        self, used: Mapping[int, Category], place: str
    ) -> tuple[dict[int, int], list[str]]:
        """The class of each code that a prediction uses, and warnings."""
        if list(used.values()) == [ANY_OBJECT] and self._index(ANY_OBJECT) is None:
            if len(self.names) == 1:
                return dict.fromkeys(used, 0), []
            remedy = "say how ids hold classes with --id-divisor, or disregard them with --binary."
            raise input_error(place, "has no classes, but the truth has several", remedy)
        mapped = self._mapped(used, self._settings.prediction_map, self._true_categories)
        labels, warnings = self._resolve(mapped, place, "prediction")
        steps = [step for step in self._settings.prediction_map if isinstance(step, str)]
        if steps and (lost := [str(used[code]) for code in used if code not in mapped]):
            warnings.append(
                f"--prediction-map {steps[0]} leaves out detections of class {some_names(lost)}."
            )
        return labels, warnings

    @property
    def has_prediction_map(self) -> bool:
        return bool(self._settings.prediction_map)

    @property
    def are_declared(self) -> bool:
        """Whether the user listed the classes, and so said what a prediction's numbers mean."""
        return bool(self._declared)

    def is_class(self, name: str) -> bool:
        return self._index(Category(name)) is not None or self._is_ignored(Category(name))

    def at_place(self, place: int) -> Category | None:
        """The class at that place, from 0, of the list on which a model would be trained."""
        if not self._is_listed:
            return Category(number=place) if place >= 0 else None
        listed = (self._declared or self._of_files) if self._is_closed else []
        if place not in range(len(listed)) or _is_background(listed[0]):
            return None
        return listed[place] if listed[place] != ANY_OBJECT else None

    def _all_names(self, place: str) -> list[str]:
        names = _distinct_names(self._true_categories)
        taken = set(map(name_key, names))
        names += dict.fromkeys(str(c) for c in self._declared if name_key(str(c)) not in taken)
        if len(names) > MAX_CLASSES:
            cause = f"has {len(names):,} classes, over the limit of {MAX_CLASSES:,}"
            raise input_error(place, cause, "check that the first column is the class.")
        return names

    def _resolve(
        self, categories: Mapping[int, Category], place: str, side: str
    ) -> tuple[dict[int, int], list[str]]:
        numbers = {c.number for c in categories.values() if c.name is None}
        by_number = self._numbering(numbers)
        named = {
            code: by_number.get(c.number, c) if c.name is None else c
            for code, c in categories.items()
        }
        kept = {code: c for code, c in named.items() if c and not self._is_ignored(c)}
        if self._is_one_class:
            return dict.fromkeys(kept, 0), []
        if 0 in numbers and any(_is_background(c) for c in kept.values() if c in self._declared):
            remedy = "pass --classes with a list in which class 0 is the first real class."
            raise input_error(place, "has objects of class 0, which is the background", remedy)
        labels = {code: index for code, c in kept.items() if (index := self._index(c)) is not None}
        unknown = [str(c) for code, c in kept.items() if code not in labels]
        if not unknown:
            return labels, []
        if self._is_closed or (self.names and not labels):
            raise self._unknown_error(place, side, unknown, bool(numbers))
        warning = (
            f"Detections of classes that the truth never has are left out: {some_names(unknown)}. "
            "That does not change AP; for PQ and pooled IoU to count them, list them in --classes."
        )
        return labels, [warning]

    def _numbering(self, numbers: Set[Any]) -> Mapping[Any, Category | None]:
        """Numbers follow the declared classes if those have them all, and else the truth's."""
        declared, of_truth = (
            {c.number: c for c in known} for known in (self._declared, self._true_categories)
        )
        of_truth.pop(None, None)
        if of_truth and not numbers <= declared.keys():
            return of_truth
        return dict.fromkeys(self._void_ids) | declared

    def _is_ignored(self, category: Category) -> bool:
        labels = {name_key(str(label)) for label in self._settings.ignore}
        return not labels.isdisjoint({name_key(str(category)), str(category.number)})

    @cached_property
    def _indices(self) -> dict[object, int]:
        """By name and number together, since COCO files may repeat a name, and by name alone."""
        indices: dict[object, int] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(name_key(name), index)
        indices |= {name: index for index, name in enumerate(self.names)}
        return indices | {
            (c.name, c.number): index for index, c in enumerate(self._true_categories)
        }

    def _index(self, category: Category) -> int | None:
        keys: list[object] = [(category.name, category.number)]
        keys += [plain_name(category.name), name_key(category.name)] if category.name else []
        return next((self._indices[key] for key in keys if key in self._indices), None)

    def _unknown_error(
        self, place: str, side: str, unknown: list[str], are_numbers: bool
    ) -> InputError:
        known = [
            f"{c.number} {c}" if are_numbers and c.name and c.number is not None else str(c)
            for c in self._true_categories or self._declared
        ]
        cause = f"has classes that are not among {some_names(known, 6)}: {some_names(unknown, 10)}"
        remedy = f"list them in --classes, rename them with --{side}-map, or --ignore them."
        if are_numbers:
            remedy = (
                "pass --classes with a list of the names that these numbers stand for; if they "
                f"count the classes from 0, --{side}-map train-ids says so, and if from 1, "
                f"--{side}-map reduce-zero."
            )
        return input_error(place, cause, remedy)

    def _mapped(
        self, categories: Mapping[int, Category], steps: Sequence[Step], known: Sequence[Category]
    ) -> dict[int, Category]:
        """The categories after the side's map, less those that it sends to the void."""
        mapped = {}
        for code, original in categories.items():
            category: Category | None = original
            for step in steps:
                category = category and self._apply(step, category, self._declared or known)
            if category:
                mapped[code] = Category(category.name, category.number, original.kind)
        return mapped

    def _apply(self, step: Step, category: Category, known: Sequence[Category]) -> Category | None:
        if not isinstance(step, str):
            return _renamed(step, category, known)
        if step == "label-ids" or category.number is None:
            return category
        position = category.number - (step == "reduce-zero")
        if position in (-1, 255) and position not in range(len(known)):
            return None
        if step == "reduce-zero" and not self._is_listed:
            return Category(number=position)
        return known[position] if position in range(len(known)) else Category(f"#{category}")


def _is_background(category: Category) -> bool:
    return (category.name, category.number) == ("background", 0)


def _rows(declared: ClassSet | None) -> list[Category]:
    names = declared.table.names if declared else ()
    numbers = (declared and declared.table.ids) or range(len(names))
    return [Category(plain_name(name), int(n)) for name, n in zip(names, numbers, strict=True)]


def _renamed(renaming: Renaming, category: Category, known: Sequence[Category]) -> Category | None:
    wanted = name_key(category.name or "")
    by_name = (key for key in renaming if category.name and name_key(str(key)) == wanted)
    key = category.name if category.name in renaming else next(by_name, category.number)
    if category.number in renaming and not isinstance(key, str):
        key = category.number
    if key is None or key not in renaming:
        return category
    target = renaming[key]
    if isinstance(target, tuple):
        raise input_error(f"the map of {key}", "gives an object several classes", "give it one.")
    if target is None or target in ("void", "ignore"):
        return None
    new = Category(number=target) if isinstance(target, int) else Category(plain_name(target))
    return next((c for c in known if (new.name or target) in (c.name, c.number)), new)


def _distinct_names(categories: Iterable[Category]) -> list[str]:
    names: dict[str, None] = {}
    for category in categories:
        names[f"{category} ({category.number})" if str(category) in names else str(category)] = None
    return list(names)
