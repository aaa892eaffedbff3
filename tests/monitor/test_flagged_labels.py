"""A calibrated model of a rare class, whose flagged rows get labels."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shiftgauge as sg


def payments(seed, rows=5000):
    rng = np.random.default_rng(seed)
    inputs = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["amount", "speed"])
    chance = expit(1.6 * inputs.amount + 2.4 * inputs.speed - 6.7).to_numpy()
    return inputs, chance, np.where(rng.random(rows) < chance, "fraud", "fine")


def logged(inputs, chance):
    return inputs.assign(
        p_fine=1 - chance, p_fraud=chance, prediction=np.where(chance > 0.25, "fraud", "fine")
    )


@pytest.fixture(scope="module")
def leaflet():
    inputs, chance, truths = payments(0, 8000)
    return sg.fit_predictions(logged(inputs, chance).assign(label=truths), budget=5)


def test_a_dip_in_precision_does_not_overturn_what_is_believed_of_the_other_rows(leaflet):
    inputs, chance, truths = payments(1)
    flagged = np.flatnonzero(chance > 0.25)
    caught = flagged[truths[flagged] == "fraud"]
    truths[caught[: len(caught) // 4]] = "fine"
    found = leaflet.estimate_predictions(
        logged(inputs, chance), labels=dict(zip(flagged, truths[flagged], strict=True))
    )
    recall = (chance[truths == "fraud"] > 0.25).mean()
    assert found.metrics["recall:fraud"].value == pytest.approx(recall, abs=0.12)
    assert found.low > 0.9


def test_a_databases_null_is_no_label(leaflet):
    inputs, chance, truths = payments(1, 300)
    cells = [*truths[:100], *["NULL", "\\N"] * 100]
    monitor = sg.Monitor(leaflet)
    monitor.add_predictions(logged(inputs, chance), labels=cells)
    assert monitor.history.windows[-1].labelled == 100
    assert leaflet.estimate_predictions(logged(inputs, chance), labels=cells).labels_used == 100


@pytest.mark.parametrize(("factor", "kinds"), [(1, []), (0.1, ["model"]), (0, ["model"])])
def test_scores_that_shrink_beside_unchanged_inputs_blame_the_model(leaflet, factor, kinds):
    inputs, chance, _ = payments(1)
    assert [
        cause.kind for cause in leaflet.estimate_predictions(logged(inputs, factor * chance)).causes
    ] == kinds
