"""The fast path for lists of numeric records gives what a JSON parser does, or declines."""

import json

import numpy as np
import pytest

from ioulab.readers.json_records import numeric_columns

RECORDS = [
    {"image_id": 139, "bbox": [258.15753173828125, 1e-07, -0.0, 3e22], "score": 0.236},
    {"image_id": 7, "bbox": [1, 2, 3, 4], "score": 1},
]


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_every_digit_is_kept_across_blocks(layout):
    boxes = np.random.default_rng(0).lognormal(0, 20, (2000, 4)).tolist()
    records = RECORDS + [{**RECORDS[0], "bbox": box} for box in boxes]
    columns = numeric_columns(json.dumps(records, **layout).encode() + b"\r\n")
    assert {name: own.tolist() for name, own in columns.items()} == {
        name: [record[name] for record in records] for name in RECORDS[0]
    }


def test_decimals_of_every_length_are_rounded_as_python_does():
    random = np.random.default_rng(1)
    numbers = [
        f"{whole}.{decimals:0{places}}"
        for places in range(1, 19)
        for digits in range(19)
        for whole, decimals in random.integers([10**digits, 10**places], size=(20, 2))
    ]
    text = f"""[{", ".join(f'{{"x": {number}}}' for number in numbers)}]"""
    assert numeric_columns(text.encode())["x"].tolist() == list(map(float, numbers))


def test_no_damaged_list_is_misread():
    """Each byte in turn is dropped or replaced, and the list is cut short at each."""
    text, accepted = json.dumps(RECORDS * 2).encode(), 0
    for at in range(len(text)):
        changes = (
            text[:at] + new + text[at + 1 :] for new in (b"", *b', 0 5 e - . " ] \x01'.split())
        )
        for damaged in (text[:at], text + text[at:], *changes):
            if (columns := numeric_columns(damaged)) is not None:
                accepted += 1
                for row, record in enumerate(json.loads(damaged, parse_int=float)):
                    assert {name: own[row].tolist() for name, own in columns.items()} == record
    assert accepted > 100


def test_a_repeated_field_is_left_to_the_parser():
    assert numeric_columns(b'[{"a": 1, "a": 2}, {"a": 3, "a": 4}]') is None
