import doctest

import pytest

from tests.manual.api_page import PAGE, generated, public_objects

OBJECTS = public_objects()


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == generated(), "run python -m tests.manual.api_page"


@pytest.mark.parametrize("name", OBJECTS)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(OBJECTS[name], name):
        runner.run(test)
    assert runner.tries
    assert not runner.failures
