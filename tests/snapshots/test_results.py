"""Seeded results, so that none moves by accident.

After a change that is meant to move them, run `python -m tests.snapshots.test_results` and read the diff.
"""

import json
from pathlib import Path

import pytest

from tests.snapshots.scenario import as_json, results

SNAPSHOT = Path(__file__).with_name("results.json")
# Processors round differently, and an optimiser carries that a little further.
TOLERANCE = {"abs": 2e-3, "rel": 2e-3}


def leaves(value, path=""):
    """Every number, verdict and code by its path. Sentences are left out: they may be reworded."""
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in ("message", "undefined", "resembles"):
                yield from leaves(inner, f"{path}/{key}")
    else:
        yield path, round(value, 5) if isinstance(value, float) else value


def current():
    return {name: dict(leaves(as_json(result))) for name, result in results().items()}


@pytest.mark.parametrize("name", json.loads(SNAPSHOT.read_text()))
def test_a_seeded_result_is_unchanged(name):
    stored, found = json.loads(SNAPSHOT.read_text())[name], current()[name]
    expected = {
        path: pytest.approx(value, **TOLERANCE) if isinstance(value, float) else value
        for path, value in stored.items()
    }
    assert {path: found.get(path) for path in stored} == expected


if __name__ == "__main__":
    SNAPSHOT.write_text(json.dumps(current(), indent=0) + "\n")
