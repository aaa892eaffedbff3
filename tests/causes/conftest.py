import pytest

import shiftgauge as sg
from tests.causes.samples import customers, logged, model


@pytest.fixture(scope="session")
def leaflet():
    return sg.fit(model, *customers(0), budget=5)


@pytest.fixture(scope="session")
def log_leaflet():
    x, y = customers(0)
    return sg.fit_predictions(logged(x), y, budget=5)
