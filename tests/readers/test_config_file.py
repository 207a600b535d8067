"""The config file, as people type it and as Windows saves it."""

from contextlib import suppress

import pytest

from ioulab.errors import InputError
from ioulab.readers.config_file import read_config
from tests.readers.damage import corruptions, truncations
from tests.readers.support import refusal, saved

CONFIG = """\
uncertainty:
  level: 0.9
datasets:
  truth:
    truth: données
    classes: [sky, road]
    missing: skip
    allow_strays: true
    models:
      007:
        path: a
        channels: colours
      b: {path: b, threshold: 0.5}
"""


def read(tmp_path, text):
    return read_config(saved(tmp_path / "a.yaml", text.encode() if isinstance(text, str) else text))


@pytest.mark.parametrize(
    "variant",
    [
        CONFIG.encode("utf-8-sig"),
        CONFIG.replace("\n", "\r\n").encode("utf-16"),
        CONFIG.encode("cp1252"),
        CONFIG.replace(": ", ":\t").replace("\n", "\t\n\n"),
        CONFIG.replace("0.9", "0,9").replace("0.5", "'0,5'"),
        CONFIG.replace("skip", "Skip").replace("colours", "COLORS").replace("true", "Yes"),
        CONFIG.replace("data", "Data").replace("path", "PATH").replace("allow_s", "Allow-S"),
    ],
    ids=range(7),
)
def test_variants_read_as_the_clean_file(tmp_path, variant):
    clean = read(tmp_path, CONFIG)
    assert list(clean.datasets["truth"].models) == ["007", "b"]
    assert read(tmp_path, variant) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("missing", "ignor", "line 7: datasets.truth.ignor: is not a known key"),
        ("missing", "ignor", "did you mean 'ignore'?"),
        ("missing: skip", "missing: skip\n    Missing: empty", "did you mean 'missing'?"),
        ("missing: skip", "missing: skip\n    missing: empty", "repeats the key"),
        ("skip", "Sometimes", "should be 'error', 'empty', 'skip' or 'worst'"),
        ("0.9", "", "line 2: uncertainty.level: has no value"),
        ("0.5", "0,5", "0,5"),
        ("  level", "\tlevel", "line 2: is not valid YAML (it is indented with a tab)"),
        ("  level", "\xa0\xa0level", "line 2: is set with no-break spaces"),
        ("level: ", "level:\xa0", "line 2: is set with no-break spaces"),
        pytest.param("0.9", "[" * 100_000, "not valid YAML", id="deep nesting"),
        ("0.9", "!!bool maybe", "not valid YAML"),
        ("road]", "road", "not valid YAML"),
        ("0.9", "&a [*a]", "too deeply nested"),
        ("0.9", "!!python/name:os.sep", "not valid YAML"),
        ("0.9", "!!int x", "not valid YAML"),
    ],
)
def test_faults_are_named(tmp_path, old, new, message):
    assert message in refusal(read, tmp_path, CONFIG.replace(old, new))


def test_a_misspelt_key_is_not_also_called_missing(tmp_path):
    message = refusal(read, tmp_path, CONFIG.replace("    truth: d", "    truht: d"))
    assert "did you mean 'truth'?" in message and "is required" not in message


def test_a_config_in_another_code_page_is_not_sent_to_its_own_encoding_key(tmp_path):
    text = CONFIG.replace("données", "маски")
    assert refusal(read, tmp_path, text.encode("cp1251")).endswith("To fix: save it as UTF-8.")
    assert read(tmp_path, text).datasets["truth"].truth.path.endswith("маски")


@pytest.mark.parametrize(
    ("lines", "unused"),
    [
        ("", []),
        ("    detection: {min_score: 0.3}\n", ["detection.min_score"]),
        ("    task: boxes\n    regions: {all: [sky]}\n", ["regions", "allow_strays"]),
    ],
)
def test_settings_that_the_task_does_not_use_are_named(tmp_path, lines, unused):
    warnings = read(tmp_path, CONFIG + lines).datasets["truth"].warnings
    assert [warning.split()[0] for warning in warnings] == unused


def test_damaged_configs_never_crash(tmp_path):
    pieces = [bytes([c]) for c in b"\"',\t\n[]{}:#-09&*?!|>~ "]
    cases = [*truncations(CONFIG.encode()), *corruptions(CONFIG.encode(), pieces)]
    accepted = 0
    for damaged in cases:
        with suppress(InputError):
            accepted += bool(read(tmp_path, damaged))
    assert 0 < accepted < len(cases) / 2
