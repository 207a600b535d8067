"""How often a 95% interval holds the true score, beside the plain percentile bootstrap.

A real dataset stands for the population. Each trial draws a test set from it, with replacement,
and asks whether that set's interval holds the score of the whole.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.support import DATA
from ioulab.api.arguments import build_config
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.uncertainty import Bootstrap
from ioulab.pipeline.run import single_job
from ioulab.pipeline.score import count_all

TRIALS, RESAMPLES = 200, 400


class DrawnSet:
    """A scorer whose samples are drawn units of a population: images, or whole videos."""

    def __init__(self, population, unit_of_sample, drawn):
        self.population, self.unit_of_sample, self.drawn = population, unit_of_sample, drawn
        self.sample_ids = [str(index) for index in range(len(drawn))]

    def under(self, weightings):
        return [self._reweighted(weighting.weights()) for weighting in weightings]

    def _reweighted(self, weights):
        units = self.unit_of_sample.max() + 1
        totals = np.array([np.bincount(self.drawn, row, units) for row in weights], np.int32)
        return self.population.reweighted(totals[:, self.unit_of_sample])


def scorer_of(truth, prediction, **settings):
    config, arrays = build_config(truth, {"model": prediction}, settings)
    with single_job(config, arrays=arrays) as job:
        return count_all(job)["model"].scorer.in_memory()


def measure(title, population, size, conventions, by_folder=False):
    units = [sample.split("/")[0] if by_folder else sample for sample in population.sample_ids]
    unit_of_sample = np.unique(units, return_inverse=True)[1]
    generator, truth = np.random.default_rng(0), population.scores()
    scales = {name: score.scale for name, score in population.descriptions().items()}
    covered = {name: np.zeros(2) for name in conventions}
    for trial in range(TRIALS):
        drawn = generator.integers(unit_of_sample.max() + 1, size=size)
        scorer = DrawnSet(population, unit_of_sample, drawn)
        settings = Uncertainty(resamples=RESAMPLES, seed=trial + 1)
        roster = Roster(scorer.sample_ids, Partition.of([""] * size))
        bootstrap = Bootstrap(roster, np.ones(size, bool), settings, scales)
        observed, draws = bootstrap.score(scorer)
        ours = bootstrap.intervals(observed, draws)
        for name in conventions:
            intervals = ours[name], np.nanquantile(draws[name], [0.025, 0.975])
            covered[name] += [low <= truth[name].value <= high for low, high in intervals]
    for name, counts in covered.items():
        ours, plain = counts / TRIALS
        print(f"{title:22}{name:22}{ours:8.1%}{plain:13.1%}", flush=True)


def main():
    print(f"Coverage of 95% intervals over {TRIALS} trials, give or take 3% of trial noise.")
    print(f"{'test set':22}{'convention':22}{'ioulab':>8}{'percentile':>13}")
    with tempfile.TemporaryDirectory() as folder:
        predictions = DATA / "camvid_unet_predictions/derived_11class/pred"
        for path in (DATA / "camvid").glob("*annot/*.png"):
            (Path(folder) / path.name).symlink_to(path)
        camvid = scorer_of(folder, predictions, classes=11, ignore=11, missing="skip")
    for size in (10, 30, 200):
        measure(f"CamVid, {size} images", camvid, size, ["dataset", "per-image"])
    davis = scorer_of(DATA / "davis2016/gt", DATA / "davis2016/pred/osvos", binary=True)
    measure("DAVIS, 20 videos", davis, 20, ["dataset", "davis", "wang-image-worst-5"], True)
    coco = DATA / "coco_val2014_100"
    truth, found = "instances_val2014_100.json", "instances_val2014_fakebbox100_results.json"
    boxes = scorer_of(coco / truth, coco / found, task="boxes")
    measure("COCO, 100 images", boxes, 100, ["coco-ap", "coco-ap50"])


if __name__ == "__main__":
    main()
