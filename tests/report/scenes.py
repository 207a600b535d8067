"""Generated label maps, taken through the real counting and scoring to a results document."""

import numpy as np

from ioulab.config.classes import ClassSettings
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.counting.encode import encode
from ioulab.counting.pairs import count_pairs
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import build_label_space
from ioulab.report.pictures.label_maps import Focus, MaskPainter
from ioulab.report.pictures.picture import Framing, GalleryItem
from tests.report.ratios import summarised

AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    "=1+1",
    '"><img src=x onerror=f()>',
    "[red]a|b_*c*[/] :smile:",
    r"\input{x} 5% & $y^2$ #~",
]


def label_space(names, **settings):
    return build_label_space(ClassSettings(classes=names, **settings))


def scorer_of(truths, predictions, space, groups=None):
    """Masks are given as {sample id: array}."""
    ids = list(predictions)
    pairs = SampleTable.of([count_pairs(encode(truths[i]), encode(predictions[i])) for i in ids])
    return LabelMapScorer(ids, [(groups or {}).get(i, "") for i in ids], space, {"pairs": pairs})


def evaluated(truths, models, space, **options):
    """The document and the gallery of {model: {sample id: array}}."""
    groups = options.get("groups")
    scorers = {model: scorer_of(truths, masks, space, groups) for model, masks in models.items()}
    document = summarised(scorers, class_names=space.names, class_colours=space.colours, **options)
    gallery = {
        model: [
            GalleryItem(
                "sample", "", id_, "", picture_of(truths[id_], masks[id_], space).embedded()
            )
            for id_ in (worst["id"] for worst in document["models"][model]["worst"])
        ]
        for model, masks in models.items()
    }
    return document, gallery


def picture_of(truth, prediction, space, rule=None, focus=Focus(), **framing):  # noqa: B008
    masks = (encode(np.array(mask)) for mask in (truth, prediction))
    return MaskPainter(*masks, space, rule).draw(Framing(**framing), focus)


def mosaic(model_names, class_names, *, samples=24, side=16, tile=4, resamples=50, word="x"):
    """Models that mislabel random tiles. `word` goes into every other name that a user gives."""
    generator = np.random.default_rng(0)
    classes, ids = len(class_names), [f"{word}{index}" for index in range(samples)]
    frequency = 1 / np.arange(1, classes + 1)
    coarse = generator.choice(classes, (samples, side, side), p=frequency / frequency.sum())

    def masks(tiles):
        return dict(zip(ids, tiles.repeat(tile, 1).repeat(tile, 2), strict=True))

    def predictions():
        is_wrong = generator.random(coarse.shape) < generator.uniform(0.05, 0.5, classes)[coarse]
        return masks(np.where(is_wrong, generator.integers(classes, size=coarse.shape), coarse))

    def parts(count):
        return {sample: f"{word}{index % count}" for index, sample in enumerate(ids)}

    return evaluated(
        masks(coarse),
        {name: predictions() for name in model_names},
        label_space(class_names),
        groups=parts(12),
        folds={word: parts(5)},
        slices={word: parts(2)},
        uncertainty=Uncertainty(resamples=resamples),
    )
