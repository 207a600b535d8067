"""Long lists of problems are folded for reading, and kept whole for programs."""

import pickle

from ioulab.errors import InputError, Problem


def test_a_long_list_shows_a_count_and_a_few_examples():
    missing = [Problem(f"{n}.png", "has no prediction", "add it.") for n in range(469)]
    rare = Problem("odd.png", "is a link to nothing", "add it.")
    error = pickle.loads(
        pickle.dumps(InputError(*missing, rare, Problem("a", "is bad", "mend it.")))
    )
    lines = str(error).splitlines()
    assert len(error.problems) == 471 and len(lines) == 9
    assert "odd.png: is a link to nothing" in lines
    assert lines[5:] == [
        "... and 465 more like these, 470 in all",
        "  To fix: add it.",
        "a: is bad",
        "  To fix: mend it.",
    ]


def test_a_short_list_is_shown_whole():
    error = InputError(*(Problem(f"{n}.png", "is empty", "write it.") for n in range(12)))
    assert str(error).count("is empty") == 12


def test_problems_that_each_have_their_own_remedy_are_folded_too():
    error = InputError(*(Problem(f"{n}.png", "is small", f"make it {n}.") for n in range(100)))
    assert str(error).count("To fix") == 5 and str(error).endswith("and 95 other problems")
