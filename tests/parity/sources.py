"""Runs evaluators that are no packages, from checkouts that you supply. Does not import ioulab.

docs/parity.md lists the checkouts that the folder must hold.
"""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock


class Sources:
    def __init__(self, folder):
        self.folder, self.versions = Path(folder).resolve(), {}

    def path(self, name):
        """The folder of a tool, whose commit is noted."""
        path = self.folder / name
        self.versions[name] = _output("git", "-C", path, "rev-parse", "HEAD")[:7]
        return path

    def module(self, name, file, unused=()):
        """One file of a tool. The `unused` modules, which only training needs, are stand-ins."""
        root = self.path(name)
        dotted = file.removesuffix(".py").replace("/", ".")
        spec = importlib.util.spec_from_file_location(dotted, root / file)
        module = importlib.util.module_from_spec(spec)
        sys.modules.update({own: mock.MagicMock() for own in unused})
        with mock.patch.object(sys, "path", [str(root), *sys.path]):
            spec.loader.exec_module(module)
        # The tools' own modules have names such as `utils`, which the next tool has too.
        for loaded, own in list(sys.modules.items()):
            if loaded in unused or str(root) + "/" in repr(own):
                del sys.modules[loaded]
        return module

    def octave(self, name, code, folder):
        """The number that some code leaves in `score`, with the VOC devkit on Octave's path."""
        self.versions["Octave"] = _output("octave", "--version").splitlines()[0].split()[-1]
        code = f"addpath('{self.path(name)}/VOCcode'); {code}; printf('\\n%.17g', score)"
        try:
            printed = _output("octave", "--quiet", "--no-init-file", "--eval", code, cwd=folder)
        except subprocess.CalledProcessError as error:
            raise ValueError(error.stderr) from None
        return float(printed.splitlines()[-1])


def _output(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def write_record(name, versions, scores):
    """With a line for each case."""
    cases = ",\n".join(f"  {json.dumps(case)}: {json.dumps(own)}" for case, own in scores.items())
    head = f'{{\n "format": 1,\n "versions": {json.dumps(versions, sort_keys=True)},'
    Path(__file__).with_name(name).write_text(f'{head}\n "scores": {{\n{cases}\n }}\n}}\n')
