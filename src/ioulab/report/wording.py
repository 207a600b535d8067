"""Numbers and names as text."""

from collections.abc import Sequence

UNDEFINED = "–"
SIGNIFICANCE = {
    True: "which is significant",
    False: "which is not significant",
    None: "on too little data to tell whether that is chance",
}


def number(value: float | None, *, signed: bool = False) -> str:
    """A score to four decimals."""
    if value is None:
        return UNDEFINED
    return f"{value:+z.4f}".replace("-", "−") if signed else f"{value:z.4f}"


def span(ends: Sequence[float] | None, *, signed: bool = False) -> str:
    if not ends:
        return UNDEFINED
    return f"{number(ends[0], signed=signed)} to {number(ends[1], signed=signed)}"


def short_span(ends: Sequence[float]) -> str:
    """For a table with an interval in every cell."""
    decimals = 3 if max(map(abs, ends)) < 10 else 1
    return "–".join(f"{end:z.{decimals}f}" for end in ends)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(names: Sequence[str], most: int = 4, conjunction: str = "and") -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def class_name(name: str) -> str:
    """A class in a sentence: 'road', but 'class 3', since a bare 3 would read as a figure."""
    return f"class {name}" if name.isdigit() else name


def printable(text: str) -> str:
    """Spell out control characters, which could move a terminal's cursor or end a table's row."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shortened(name: str, most: int) -> str:
    """Cut from the middle, since checkpoints and paths differ at their ends."""
    half = (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def percentage(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
