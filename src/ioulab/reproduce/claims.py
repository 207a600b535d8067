"""Finding and reading claim files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioulab.config.claim import Claim
from ioulab.config.validation import KeyPath, validate
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.readers.config_file import read_yaml
from ioulab.readers.files import list_files

SHIPPED = Path(__file__).parents[1] / "claims"


@dataclass(frozen=True)
class ClaimFile:
    path: Path
    written: Any  # the file's keys and values, before validation
    where: Callable[[KeyPath], str]  # names the file and line of a key, for messages

    @property
    def name(self) -> str:
        return self.path.stem

    def claim(self, locations: Mapping[str, str] | None = None) -> Claim:
        """The claim, with its protocol reading each input from where it was found."""
        written = self.written
        if locations:
            protocol = self.claim().protocol
            written = {**written, protocol: _replaced(written[protocol], locations)}
        return validate(Claim, written, self.where, self.path.absolute().parent)


def load_claims(choices: Sequence[str]) -> list[ClaimFile]:
    """The claims in these files or folders, or shipped under these names (by default all)."""
    paths = [path for choice in choices or [str(SHIPPED)] for path in _paths(choice)]
    files: dict[str, ClaimFile] = {}
    problems: list[Problem] = []
    for path in dict.fromkeys(paths):
        try:
            file = ClaimFile(path, *read_yaml(path, text_keys=["figures"]))
            problems += _unused_inputs(file)
        except InputError as error:
            problems += error.problems
            continue
        if (other := files.setdefault(file.name, file)) is not file:
            problems.append(Problem(str(path), f"has the same name as {other.path}", "rename one."))
    refuse(problems)
    return list(files.values())


def _paths(choice: str) -> list[Path]:
    """A shipped claim is chosen by its name or its first words, as coco-boxes is by coco."""
    if Path(choice).is_file():
        return [Path(choice)]
    shipped = sorted(SHIPPED.glob("*.yaml"))
    named = [path for path in shipped if f"{path.stem}-".startswith(f"{choice}-")]
    found = list_files(choice, [".yaml", ".yml"]) if Path(choice).is_dir() else []
    if not found and not named:
        names = ", ".join(path.stem for path in shipped)
        raise input_error(
            choice,
            "is not a claim file, a folder of them, or a claim that ships with ioulab",
            f"check the path, or choose from {names}.",
        )
    return named or [Path(file.location) for file in found]


def _unused_inputs(file: ClaimFile) -> Iterator[Problem]:
    """Inputs that the protocol never names. Their digests would say nothing of the figures."""
    claim = file.claim()
    protocol = file.written[claim.protocol]
    for name in claim.data:
        if _replaced(protocol, {name: ""}) == protocol:
            remedy = f"spell the path alike under data and under {claim.protocol}."
            yield Problem(file.where(("data", name)), "is not read by the protocol", remedy)


def _replaced(value: Any, replacements: Mapping[str, str]) -> Any:
    """A copy of nested lists and dicts, with each text in `replacements` exchanged."""
    if isinstance(value, dict):
        return {key: _replaced(item, replacements) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, replacements) for item in value]
    return replacements.get(value, value) if isinstance(value, str) else value
