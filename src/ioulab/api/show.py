"""Show: one sample of a saved run, as a picture at full size."""

import difflib
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from ioulab.api.reopen import check_models, reopened
from ioulab.errors import input_error
from ioulab.phrases import some_names
from ioulab.readers.files import split_extension
from ioulab.report.pictures.picture import Framing, Picture, sheet
from ioulab.results import Results
from ioulab.store.folder import write_file
from ioulab.tasks.inspector import Inspector, Shot

_MOST_MODELS = 6


def show_sample(
    location: Path,
    sample: str,
    out: Path,
    *,
    models: Sequence[str] = (),
    images: str | None = None,
    depth: int | None = None,
    min_score: float | None = None,
) -> list[str]:
    """Write a PNG file with a row for each model, and return any warnings."""
    if out.suffix.lower() != ".png":
        raise input_error(out, "is not named as a PNG file", "end the name in .png.")
    results = Results.load(location)
    assert results.folder
    check_models(location, results.document, models)
    order = results.document["rankings"]["order"]
    chosen, warnings = list(models) or order[:_MOST_MODELS], []
    if not models and len(order) > _MOST_MODELS:
        warnings.append(f"Only the best {_MOST_MODELS} models are drawn; --model chooses others.")
    with reopened(results.folder, results.document, chosen, images) as (job, counted):
        inspectors = {m: found.inspector for m, found in counted.items() if found.inspector}
        sample_id = _find_sample(location, sample, inspectors)
        framing, rows = Framing(is_full_size=True, depth=depth), dict[str, Picture]()
        for model, inspector in inspectors.items():
            if sample_id not in inspector.sample_ids:
                warnings.append(f"{model} was not scored on {sample_id}.")
                continue
            (picture,) = inspector.draw([Shot(sample_id, framing, min_score=min_score)])
            if picture is None:
                cause = "has too many regions to be drawn whole"
                raise input_error(sample_id, cause, "read a window of it with ioulab.open_masks.")
            rows[f"{model}: {sample_id}"] = picture
            framing = framing._replace(view=picture.view)  # every model on the same slice
            warnings += _about(picture, sample_id, job.dataset.images)
    sheet(rows).save(file := io.BytesIO(), "PNG")
    write_file(out, file.getvalue())
    return list(dict.fromkeys(warnings))


def _find_sample(location: Path, name: str, inspectors: Mapping[str, Inspector]) -> str:
    """A sample goes by its id, its file's name, or an ending of those that no other has."""
    ids = list({sample: None for found in inspectors.values() for sample in found.sample_ids})
    for spelling in (name, split_extension(name)[0]):
        endings = [sample for sample in ids if sample.endswith(f"/{spelling}")]
        if spelling in ids or len(endings) == 1:
            return spelling if spelling in ids else endings[0]
    near = endings or difflib.get_close_matches(name, ids[:100_000]) or ids
    raise input_error(
        location, f"has no sample '{name}'", f"name one such as {some_names(near[:3])}."
    )


def _about(picture: Picture, sample_id: str, images: str | None) -> list[str]:
    warnings = [picture.fault] if picture.fault else []
    if images and not (picture.photograph or picture.fault):
        warnings.append(f"{images} has no photograph named like {sample_id}.")
    if max(picture.size) < picture.view.longest_side:
        warnings.append("The sample is reduced to {:,} × {:,} pixels.".format(*picture.size))
    return warnings
