import json
from importlib.resources import files

import pytest

from benchmarks.learn import probe


def test_the_shipped_coefficients_were_learned_on_todays_signals():
    stored = json.loads(
        files("shiftgauge.tasks.classification.estimator").joinpath("coefficients.json").read_text()
    )
    advice = "A signal has changed. Delete .cache, and run python -m benchmarks.learn."
    assert probe() == pytest.approx(stored["probe"], abs=2e-3), advice
