"""The generated tables of docs/conventions.md. Rewrite them with

python -m tests.conventions.docs_page
"""

import re

from ioulab.config.conventions import Convention
from ioulab.conventions.presets import PRESETS
from ioulab.report.explanation import axes_text
from tests.support import ROOT

PAGE = ROOT / "docs/conventions.md"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def changed_axes(preset):
    default = Convention().model_dump(mode="json")
    changed = {k: v for k, v in preset.description().axes.items() if default[k] != v}
    return f"`{axes_text(changed)}`" if changed else "the defaults"


def own_table(is_convention):
    rows = (
        [f"`{name}`", preset.summary, preset.description().formula, changed_axes(preset)]
        for name, preset in PRESETS.items()
        if preset.is_convention == is_convention and not (preset.tool and is_convention)
    )
    return table(["Name", "The score is", "Formula", "Axes"], rows)


def tools_table():
    rows = (
        [f"`{name}`", preset.tool, preset.summary, changed_axes(preset)]
        for name, preset in PRESETS.items()
        if preset.tool and preset.is_convention
    )
    return table(["Name", "Tool", "The score is", "Axes"], rows)


def axes_table():
    def values(schema):
        words = [
            f"`{word}`" for part in schema.get("anyOf", [schema]) for word in part.get("enum", [])
        ]
        kinds = {part.get("type") for part in schema.get("anyOf", [schema])}
        return ", ".join(
            words + ["a number"] * ("number" in kinds) + ["a list"] * ("array" in kinds)
        )

    defaults = Convention().model_dump(mode="json")
    rows = (
        [
            f"`{axes_text({axis: defaults[axis]})}`",
            values(schema),
            " ".join(schema["description"].split()),
        ]
        for axis, schema in Convention.model_json_schema()["properties"].items()
    )
    return table(["Axis and default", "Values", "Meaning"], rows)


def generated():
    tables = {
        "general": own_table(True),
        "figures": own_table(False),
        "tools": tools_table(),
        "axes": axes_table(),
    }
    text = PAGE.read_text(encoding="utf-8")
    for name, body in tables.items():
        start, end = f"<!-- generated: {name} -->\n", "<!-- end -->"
        before, after = re.split(f"{start}.*?{end}", text, flags=re.DOTALL)
        text = f"{before}{start}{body}\n{end}{after}"
    return text


if __name__ == "__main__":
    PAGE.write_text(generated(), encoding="utf-8")
