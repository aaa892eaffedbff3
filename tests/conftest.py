import numpy as np
import pytest

import shiftgauge as sg
from tests.browser import Tab, launched
from tests.simulation import logged


# Playwright keeps an event loop running, which must not outlive the module that needs it.
@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def open_tab(chromium):
    """`open_tab(address, width=1100)` loads a page and gives its `Tab`. Call it again for another tab."""
    context = chromium.new_context()

    def opened(address, width=1100):
        tab = Tab(context.new_page())
        tab.page.set_viewport_size({"width": width, "height": 900})
        tab.page.goto(address)
        return tab

    yield opened
    context.close()


@pytest.fixture(scope="session")
def simulated_leaflet():
    return sg.fit_predictions(*logged(np.random.default_rng(100), 1500), budget=30)
