"""Units of length, as users and the headers of OME, CF and NRRD spell them."""

import re
import unicodedata

_PREFIXES = {"kilo": 1e3, "": 1.0, "deci": 0.1, "centi": 0.01, "milli": 1e-3, "micro": 1e-6}
_METRES = {
    **{f"{prefix}meter": factor for prefix, factor in _PREFIXES.items()},
    "nanometer": 1e-9,
    "picometer": 1e-12,
    "micron": 1e-6,
    "angstrom": 1e-10,
    "km": 1e3,
    "m": 1.0,
    "cm": 0.01,
    "mm": 1e-3,
    "um": 1e-6,
    "μm": 1e-6,
    "nm": 1e-9,
    "inch": 0.0254,
    "foot": 0.3048,
    "feet": 0.3048,
    "ft": 0.3048,
    "yard": 0.9144,
}


def metres_in(unit: object) -> float | None:
    """The length of a unit, or None if it is no known unit of length."""
    # The micro sign and the Greek letter look alike.
    name = unicodedata.normalize("NFKC", str(unit)).strip().lower().replace("metre", "meter")
    return _METRES.get(re.sub(r"(?<=\w{5})s$", "", name))
