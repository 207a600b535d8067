"""All distance presets together, against three packages that each compute only their own.

    python -m benchmarks.surfaces [PYTHON [SCANS [PEER...]]]   whole processes on two cores
    python -m benchmarks.surfaces memory                       a volume of 512 × 512 × 1,000

PYTHON runs the peers, by default in the environment that `make parity` builds.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np

from benchmarks.support import DATA

ORGANS = DATA / "loss_odyssey_multiorgan"
MODELS = ("CE", "Dice", "Iou", "Lovasz")
PEERS = ("deepmind", "monai", "medpy")


def timed(*command, limit=None):
    """Seconds and output; or the limit and None, if it takes longer."""
    start = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, process_group=0) as process:
        try:
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, 9)
            return limit, None
    assert process.returncode == 0
    return time.perf_counter() - start, output


def evaluate(truth, predictions, *flags):
    command = [sys.executable, "-m", "ioulab", "evaluate", truth, *predictions]
    return [*command, "--surface", "--workers", 2, "--json", *flags]


def race(python=".venv-parity/bin/python", scans=18, *peers):
    with tempfile.TemporaryDirectory() as folder:
        root, names = Path(folder), sorted(path.name for path in (ORGANS / "gt").iterdir())
        names = names[: int(scans)]
        for side in ("gt", *(f"pred/{model}" for model in MODELS)):
            (root / side).mkdir(parents=True)
            for name in names:
                (root / side / name).symlink_to(ORGANS / side / name)
        predictions = [root / "pred" / model for model in MODELS]
        first = [side / names[0] for side in (root / "gt", predictions[0])]
        timed(*evaluate(first[0], first[1:], "--classes", 9))  # compiles the kernels
        ours, output = timed(*evaluate(root / "gt", predictions, "--classes", 9))
        models = json.loads(output)["models"]
        print(f"{len(names)} scans, {len(MODELS)} models. ioulab, every preset: {ours:.1f} s")
        fastest = None
        for peer in peers or PEERS:
            script = Path(__file__).with_name("surface_peers.py")
            seconds, output = timed(python, script, peer, root / "gt", *predictions, limit=fastest)
            if output is None:
                print(f"{peer}: stopped after {seconds:.1f} s, as it is not the fastest")
                continue
            fastest = seconds
            gaps = [
                abs(models[model]["per_class"][name][int(organ)] - value) / value
                for model, scores in json.loads(output).items()
                for name, organs in scores.items()
                for organ, value in organs.items()
                if math.isfinite(value) and value
            ]
            print(
                f"{peer}: {seconds:.1f} s, {seconds / ours:.1f}× as long; its {len(gaps)} means by "
                f"organ differ from ours by at most {max(gaps):.1e}",
                flush=True,
            )


def memory():
    """A real scan's organs, enlarged. The peak is that of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        for depth, dtype in ((100, "uint8"), (1000, "uint8"), (1000, "float32")):
            shape = (512, 512, depth)
            files = [Path(folder, name) for name in ("truth.nii.gz", "model.nii.gz")]
            for file, side in zip(files, ("gt", "pred/CE"), strict=True):
                scan = np.asarray(nibabel.load(ORGANS / side / "50.nii.gz").dataobj)
                rows = (
                    np.arange(new) * old // new for new, old in zip(shape, scan.shape, strict=True)
                )
                spacing = np.diag([0.7, 0.45, 350 / shape[2], 1])
                nibabel.save(nibabel.Nifti1Image(scan[np.ix_(*rows)].astype(dtype), spacing), file)
            command = evaluate(files[0], files[1:], "--classes", 9, "--lesions")
            # GNU time, since a child of this process would inherit its peak.
            peak = Path(folder, "peak")
            seconds, _ = timed("/usr/bin/time", "--format=%M", f"--output={peak}", *command)
            print(f"{shape} {dtype}: {seconds:.1f} s, {int(peak.read_text()) * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    memory() if sys.argv[1:] == ["memory"] else race(*sys.argv[1:])
