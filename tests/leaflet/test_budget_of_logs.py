import pytest

from shiftgauge.stress.budget import budget_of


@pytest.mark.parametrize(
    ("budget", "classes", "tests"),
    [("default", 2, 60), ("default", 200, 60), ("default", 400, 15), ("default", 5000, 5), (120, 100, 120)],
)
def test_a_log_gets_fewer_tests_as_each_grows(budget, classes, tests):
    assert budget_of(budget).logged_tests(classes) == tests
