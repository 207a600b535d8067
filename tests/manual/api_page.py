"""Writes docs/api.md from the public docstrings: python -m tests.manual.api_page"""

import functools
import importlib
import inspect
import re
import textwrap

from tests.support import ROOT

PAGE = ROOT / "docs" / "api.md"
MODULES = ("ioulab", "ioulab.torch", "ioulab.splits", "ioulab.geometry", "ioulab.losses")
INTRODUCTION = """\
# API reference

<!-- Written from the docstrings by `python -m tests.manual.api_page`. -->

These names, the commands, the config keys and the stored formats are the stable interface. Other
modules are the pipeline's own parts. [The guide](python.md) shows them at work."""


def public_objects():
    """Each function and class once, by the first of its public names."""
    names = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                names.setdefault(value, f"{module.__name__}.{name}")
    return {name: value for value, name in names.items()}


def members(cls):
    """The documented methods and properties that ioulab itself gives a class."""
    found = {}
    for ancestor in reversed(cls.__mro__):
        if ancestor.__module__.startswith("ioulab"):
            found |= {name: inspect.getattr_static(cls, name) for name in vars(ancestor)}
    kinds = (property, functools.cached_property, classmethod, type(members))
    return {
        name: getattr(cls, name)
        for name, value in found.items()
        if name[0] != "_" and isinstance(value, kinds) and value.__doc__
    }


def signature(name, value):
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return name
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def markdown(docstring):
    """Sections such as `Args:` become lists, and examples become blocks of code."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        elif heading in ("Args:", "Raises:"):
            start = r"- Raises `\1`:" if heading == "Raises:" else r"- `\1`:"
            paragraph = re.sub(r"^(\w[\w, ]*):", start, textwrap.dedent(body), flags=re.MULTILINE)
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def generated():
    blocks, objects = [INTRODUCTION], public_objects()
    for module in MODULES:
        blocks += [f"## {module}", markdown(importlib.import_module(module).__doc__)]
        for path, value in objects.items():
            if path.rpartition(".")[0] != module:
                continue
            name = path.rpartition(".")[2]
            blocks += [f"### {name}", f"`{signature(path, value)}`", markdown(value.__doc__)]
            for member, method in members(value).items() if inspect.isclass(value) else ():
                blocks += [
                    f"**`{signature(f'{name}.{member}', method)}`**",
                    markdown(method.__doc__),
                ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(generated(), encoding="utf-8")
