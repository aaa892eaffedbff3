"""One seeded pass through the product, whose results both snapshots read."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from tests.simulation import draw, logged, stripe_model, stripes


def _from_logs(rng):
    source, (new, labels) = logged(rng, 600), logged(rng, 500, lean=1.0, noise=1.2)
    leaflet = sg.fit_predictions(*source, budget=12)
    asked = {"require": 0.75, "costs": 1 - np.eye(3), "segments": np.arange(500) % 2}
    yield "log", leaflet.estimate_predictions(new, **asked)
    yield "log with shares", leaflet.estimate_predictions(new, class_shares=[1, 1, 1])
    for method in ("linear", "thesis"):
        yield method, sg.fit_predictions(*source, budget=12, method=method).estimate_predictions(new)
    yield "comparison", sg.compare({"a": (leaflet, new), "b": (leaflet, logged(rng, 500)[0])}, require=0.7)

    audit = sg.Audit(new, require=0.7)
    rows = audit.draw(60)
    audit.record(rows, labels[rows])
    yield "audit", audit

    monitor = sg.Monitor(leaflet, require=0.75)
    monitor.add_predictions(logged(rng, 500)[0])
    monitor.add_predictions(logged(rng, 500, separation=1.0)[0], labels=labels)
    yield "monitor", monitor.history


def _from_models(rng):
    (points, y), new = draw(rng, 300), draw(rng, 300, lean=1.0)[0]
    x, x_new = (pd.DataFrame(values, columns=list("abc")) for values in (points, new))
    model = LogisticRegression().fit(x, y)
    yield "table", sg.fit(model, x, y, budget=8).estimate(model, x_new)
    images, y = stripes(rng, 200)
    yield "images", sg.fit(stripe_model, images, y, budget=6).estimate(stripe_model, images // 2)


@cache
def results():
    rng = np.random.default_rng(0)
    return dict([*_from_logs(rng), *_from_models(rng)])


def as_json(result):
    return result.summary() if hasattr(result, "summary") else result.to_dict()
