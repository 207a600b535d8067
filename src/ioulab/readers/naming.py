"""How datasets name their masks, and which of a folder's files are its samples."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import TypeVar

from ioulab.config.source import Source
from ioulab.errors import Problem, input_error
from ioulab.readers.files import SourceFile, split_extension
from ioulab.readers.source_file import Entry, RefusedFile

File = TypeVar("File", bound=Entry)

_ROLE = (
    "masks?|labels?|lab|lbl|gt|truth|ref|seg|segmentation|anno?t?|annotations?|"
    "preds?|predictions?|predicted|probs?|logits|outputs?|results?"
)
_CITYSCAPES_KINDS = "labelids|labeltrainids|instanceids|instancetrainids|color"
# Parts of folded names that say what a file is, not which sample it shows.
ROLE_SUFFIX = re.compile(
    rf"(?:_(?:gtfine|gtcoarse|gt)_(?:{_CITYSCAPES_KINDS})|_leftimg8bit|_rgb_anon|_labelhand"
    rf"|[_.-](?:{_ROLE})|^(?:{_ROLE}))$"
)
ROLE_PREFIX = re.compile(rf"^(?:{_ROLE}|res|poly_gt)[_-]")  # the last two are for scene text
PART_NUMBER = re.compile(r"(?:[_ -]?\d+| ?\(\d+\))$")  # of x_mask_1, x_mask2 or x_mask (2)
_ROLE_FOLDER = re.compile(rf"(?:{_ROLE})s?")
_CITYSCAPES = re.compile(rf"_(?:gtfine|gtcoarse|gt)_({_CITYSCAPES_KINDS}|invids|invgray)$")


def folded(name: str) -> str:
    """A name without its letter case and its choice of Unicode form."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def files_by_id(
    files: Sequence[File], source: Source, instances: bool = False
) -> dict[str, File | SourceFile]:
    """Key files by sample id: the path less the extension and the declared prefix and suffix."""
    declared = source.suffix is not None or source.prefix is not None
    if instances and source.key is None and files and files[0].name.lower().endswith(".label"):
        raise input_error(
            source.path,
            "holds SemanticKITTI labels, which have both a class and an instance for each point",
            "declare 'key: panoptic' for this source with --id-divisor 65536, or 'key: instance'.",
        )
    if not declared:
        files = _one_cityscapes_kind(files, instances)
    by_id: dict[str, File | SourceFile] = {}
    twins: dict[str, list[SourceFile]] = {}
    for file in files:
        sample_id = id_from_name(file.name, source, file.is_store)
        if sample_id is not None and by_id.setdefault(sample_id, file) is not file:
            twins.setdefault(sample_id, [by_id[sample_id].examine()]).append(file.examine())
    if not by_id:
        pattern = f"{source.prefix or ''}*{source.suffix or ''}"
        raise input_error(
            source.path,
            f"holds no mask named like {pattern}; its first is {files[0].name}",
            "correct the 'prefix' or 'suffix' of this source.",
        )
    if not declared:
        _refuse_side_by_side(by_id, source)
    by_id.update({sample_id: _refused(sample_id, *files) for sample_id, files in twins.items()})
    return by_id


def _refused(sample_id: str, file: SourceFile, *twins: SourceFile) -> SourceFile:
    problem = Problem(
        str(file),
        f"has the same sample id, {sample_id}, as {' and '.join(twin.name for twin in twins)}",
        "remove one, or choose among them with the source's 'suffix', as in 'suffix: .png'.",
    )
    stamp = " ".join(each.stamp for each in (file, *twins))
    return RefusedFile(file.name, file.location, 0, file.modified, stamp, problem=problem)


def id_from_name(name: str, source: Source, is_store: bool = False) -> str | None:
    """None for a name that lacks the source's prefix or suffix."""
    if not name.isascii():
        # Bytes that are not UTF-8 could not be written to JSON.
        name = unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())
    stem = name if is_store and not name.lower().endswith(".zarr") else split_extension(name)[0]
    if source.suffix:
        suffix = folded(source.suffix)
        whole = next(
            (text for text in (stem, name) if folded(text[-len(suffix) :]) == suffix), None
        )
        if whole is None:
            return None
        stem = whole[: -len(suffix)].rstrip("/") or stem  # case_1/mask.png is sample case_1
    if source.prefix:
        folder, slash, base = stem.rpartition("/")
        prefix = folded(source.prefix)
        if folded(base[: len(prefix)]) != prefix:
            return None
        stem = (folder + slash + base[len(prefix) :]).rstrip("/") or stem
    return stem


def _one_cityscapes_kind(files: Sequence[File], instances: bool) -> Sequence[File]:
    """Cityscapes keeps labels, instances and pictures of them side by side."""
    if not any("_gt" in file.name.lower() for file in files):
        return files
    found = [_CITYSCAPES.search(file.name.lower().removesuffix(".png")) for file in files]
    kinds = [match and match[1] for match in found]
    wanted = ("instanceids", "instancetrainids") if instances else ("labelids", "labeltrainids")
    chosen = next((kind for kind in wanted if kind in kinds), None)
    if chosen is None:
        return files
    return [file for file, kind in zip(files, kinds, strict=True) if kind in (chosen, None)]


def _refuse_side_by_side(ids: Collection[str], source: Source) -> None:
    """Stop where each x_mask has an x or an x_pred beside it, since either may be meant."""
    if not any(sample_id[-1:].isalpha() for sample_id in ids):  # every role suffix ends in a letter
        return
    names = (sample_id.lower().rpartition("/") for sample_id in ids)
    bare = [folder + slash + ROLE_SUFFIX.sub("", name) for folder, slash, name in names]
    sharing = Counter(bare)
    suffixed = [(i, b) for i, b in zip(ids, bare, strict=True) if len(b) < len(i)]
    if suffixed and all(sharing[b] > 1 for _, b in suffixed):
        example, stem = suffixed[0]
        siblings = [i for i, b in zip(ids, bare, strict=True) if b == stem]
        raise input_error(
            source.path,
            f"holds several kinds of file for each sample, such as {' and '.join(siblings)}",
            f"say which are the masks, as in 'suffix: {example[len(stem) :]}' for this source, "
            "or read them all with an empty suffix.",
        )


def without_role_folder(folder: str) -> str:
    """case_1/segmentations is the folder of the sample case_1."""
    parent, _, last = folder.rpartition("/")
    return parent if _ROLE_FOLDER.fullmatch(last.lower()) else folder
