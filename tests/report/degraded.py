"""Label maps that are wrong in known ways."""

import numpy as np
from scipy import ndimage

CAMVID_CLASSES = [
    *("sky", "building", "pole", "road", "sidewalk", "tree"),
    *("sign", "fence", "car", "pedestrian", "bicyclist"),
]


def blobs(seed, shape, noise):
    """A truth of four labels, and a prediction whose regions are deformed and speckled."""
    random = np.random.default_rng(seed)
    fields, changes = ndimage.gaussian_filter(
        random.normal(size=(2, 4, *shape)), (0, 0, *[2.5] * len(shape))
    )
    prediction = (fields + 0.6 * changes).argmax(0)
    specks = random.integers(4, size=shape)
    return fields.argmax(0), np.where(random.random(shape) < noise, specks, prediction)


def camvid_truths(data):
    """The files that the U-Net has predictions for."""
    predicted = {p.name for p in (data / "camvid_unet_predictions/derived_11class/pred").iterdir()}
    return sorted(path for path in (data / "camvid").glob("*annot/*.png") if path.name in predicted)


def degraded_models(truths, small=2020, confused=0.09):
    """CamVid's truths, shifted, without their small regions, or with the wrong classes.

    On all 232 samples, `shifted`, `drops` and `confuses` each score from 0.66 to 0.68.
    """
    random, models = np.random.default_rng(0), {}
    for sample_id, truth in truths.items():
        whole = _filled(truth, truth == len(CAMVID_CLASSES))
        is_small, relabelled = np.zeros(whole.shape, bool), whole
        for label in np.unique(whole):
            regions, count = ndimage.label(whole == label, np.ones((3, 3)))
            is_small |= (regions > 0) & (np.bincount(regions.ravel())[regions] < small)
            others = random.integers(len(CAMVID_CLASSES), size=count + 1)
            given = np.where(random.random(count + 1) < confused, others, label)
            relabelled = np.where(regions > 0, given[regions], relabelled)
        masks = {
            "shifted": np.roll(whole, (3, 5), (0, 1)),
            "drops": _filled(whole, is_small),
            "drops to sky": np.where(is_small, 0, whole),
            "confuses": relabelled,
            # Sidewalk as road, trees and fences as building.
            "merges": np.array([0, 1, 2, 3, 3, 1, 6, 1, 8, 9, 10])[whole],
        }
        for model, mask in masks.items():
            models.setdefault(model, {})[sample_id] = mask.astype(np.uint8)
    return models


def _filled(mask, holes):
    nearest = ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True)
    return mask[tuple(nearest)]
