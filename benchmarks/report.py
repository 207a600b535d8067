"""What the report costs: imports and rendering in a new process, and its size at the extreme."""

import json
import pickle
import subprocess
import sys
import tempfile

from benchmarks.support import best_cpu_seconds
from ioulab.report.files import render_files
from tests.report.scenes import mosaic

FIRST_RENDER = """
import pickle, sys, time
start = time.process_time()
import numpy
loaded = time.process_time()
from ioulab.report.files import render_files
document, gallery = pickle.load(open(sys.argv[1], "rb"))
render_files(document, gallery=gallery)
print(loaded - start, time.process_time() - loaded)
"""


def names(word, count):
    return [f"{word} {index}" for index in range(count)]


def main():
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(mosaic(names("model", 3), names("class", 19), samples=200), file)
        file.flush()
        command = [sys.executable, "-c", FIRST_RENDER, file.name]
        runs = [subprocess.check_output(command).split() for _ in range(7)]
    numpy, report = (min(map(float, column)) for column in zip(*runs, strict=True))
    print(
        f"3 models, 19 classes: {report:.3f} s with imports, {report / numpy:.1f}× NumPy's import"
    )
    # Masks of pure noise are the worst case for the pictures and the confusion matrices.
    document, gallery = mosaic(names("model", 30), names("class", 150), side=256, tile=1)
    size = len(render_files(document, gallery=gallery)["report.html"].encode()) / 1e6
    seconds = best_cpu_seconds(lambda: render_files(document, gallery=gallery), repeats=2)
    print(
        f"30 models, 150 classes, noisy masks: {seconds:.1f} s, report.html {size:.1f} MB, "
        f"results.json {len(json.dumps(document)) / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    main()
