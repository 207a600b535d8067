"""What balancing columns does for models that the split never saw, on DAVIS 2016.

    python -m benchmarks.split_columns SCORES [spread] [grouped] [subset]

SCORES is the folder json_data/raw_eval/2016 of the DAVIS site's repository,
davisvideochallenge/davisvideochallenge.github.io, with each method's published IoU for each frame.
Splits see five reference methods, and are judged on all the others.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import kendalltau

from benchmarks.support import DATA
from ioulab.splits import split

REFERENCES = ("onavos", "osvos", "pdb", "siammask", "stm")
SEEDS, SUBSET_SHARE = 10, 0.05


class Davis:
    def __init__(self, scores_folder):
        folders = sorted((DATA / "davis2016/gt").iterdir())
        # The benchmark scores neither the first frame of a video nor the last.
        frames = [frame for folder in folders for frame in sorted(folder.glob("*.png"))[1:-1]]
        self.videos = np.array([frame.parent.name for frame in frames])
        masks = (np.array(Image.open(frame)) > 0 for frame in frames)
        self.counts = np.array([np.bincount(mask.ravel(), minlength=2) for mask in masks])
        scores = {}
        for path in sorted(Path(scores_folder).glob("*_davis.json")):
            published = json.loads(path.read_bytes())
            ious = [float(iou) for folder in folders for iou in published[folder.name]["J"]]
            scores[path.name.removesuffix("_davis.json")] = 100 * np.array(ious)
        self.references = {name: scores.pop(name) for name in REFERENCES}
        self.unseen = np.transpose(list(scores.values()))  # frames by methods

    def options(self):
        return {
            "random": {"method": "random"},
            "class shares": {},
            "and five references": {"balance": self.references},
            "and the video": {"balance": {"video": self.videos}},
            "and both": {"balance": {**self.references, "video": self.videos}},
        }


def summary(values, digits=2):
    error = np.std(values, ddof=1) / len(values) ** 0.5
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def print_spreads(davis, fold_count, **common):
    print("  SD between folds of an unseen method's mean IoU; test frames beside a training frame")
    is_same_video = davis.videos[1:] == davis.videos[:-1]
    for name, options in davis.options().items():
        if common and "video" in options.get("balance", ()):
            continue
        spreads, exposed = [], []
        for seed in range(SEEDS):
            folds = split(davis.counts, fold_count, seed=seed, **options, **common)
            means = [davis.unseen[folds == fold].mean(0) for fold in range(fold_count)]
            spreads.append(np.std(means, axis=0, ddof=1).mean())
            parted = is_same_video & (folds[1:] != folds[:-1])
            exposed.append(np.mean(np.r_[parted, False] | np.r_[False, parted]))
        print(f"  {name}: {summary(spreads)}; {np.mean(exposed):.0%}")


def spread(davis):
    print("Ten folds of frames")
    print_spreads(davis, 10)


def grouped(davis):
    for fold_count in (10, 4):
        print(f"{fold_count} folds of whole videos")
        print_spreads(davis, fold_count, groups=davis.videos)


def subset(davis):
    print(f"{SUBSET_SHARE:.0%} of the frames against all: error of a method's mean; Kendall's tau")
    whole, fractions = davis.unseen.mean(0), (1 - SUBSET_SHARE, SUBSET_SHARE)
    for name, options in davis.options().items():
        errors, taus = [], []
        for seed in range(2 * SEEDS):
            is_chosen = split(davis.counts, fractions=fractions, seed=seed, **options) == 1
            means = davis.unseen[is_chosen].mean(0)
            errors.append(np.abs(means - whole).mean())
            taus.append(kendalltau(means, whole).statistic)
        print(f"  {name}, {is_chosen.sum()} frames: {summary(errors)}; {summary(taus, 3)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    dataset = Davis(sys.argv[1])
    print("{:,} frames and {} unseen methods; means ± their errors".format(*dataset.unseen.shape))
    for part in (spread, grouped, subset):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(dataset)
