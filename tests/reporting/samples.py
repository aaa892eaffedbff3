"""Leaflets and results whose class names are as awkward as users' are."""

from functools import cache

import numpy as np
import pandas as pd

import shiftgauge as sg
from shiftgauge.estimation.result import MetricEstimate
from tests.simulation import draw

AWKWARD = (
    "<script>alert(1)</script>",
    "$x^$ =1+1",
    "猫と犬の見分け方について",
    "قطة",
    "</text>{{7*7}}&amp;",
    "[a](http://x.test) | *b*",
)
KITCHEN = "Home & Garden > Kitchen & Dining > Kitchen Appliance Accessories"
PATH = "s3://warehouse/exports/0123456789abcdef0123456789abcdef/Mitteleuropa.parquet"
PETS = ("cat", "dog")
HUNDRED = (*AWKWARD, *(f"{KITCHEN} > Part {number}" for number in range(94)))


def scored(classes, rows, seed, **shift):
    logits, labels = draw(np.random.default_rng(seed), rows, len(classes), **shift)
    return sg.Predictions(logits=logits, classes=classes), np.array(classes)[labels]


def labels_at(predictions, accuracy):
    """Labels by which a model of two classes has this accuracy, however sure it looks."""
    wrong = np.arange(len(predictions)) >= round(accuracy * len(predictions))
    return np.array(predictions.classes)[predictions.decisions ^ np.random.default_rng(0).permutation(wrong)]


@cache
def leaflet_of(classes=PETS, seed=0, **shift):
    return sg.fit_predictions(*scored(classes, 600, seed, **shift), budget=12)


def estimate_of(classes=PETS, **options):
    return leaflet_of(classes).estimate_predictions(scored(classes, 600, 1)[0], **options)


def audit_of(classes=PETS, labels=80, rows=600, noise=1.0, **options):
    predictions, truth = scored(classes, rows, 1, noise=noise)
    audit = sg.Audit(predictions, **options)
    drawn = audit.draw(labels)
    audit.record(drawn, truth[drawn])
    return audit


def monitor_of(classes=PETS, falls=False, names=("May", "June", "July")):
    monitor = sg.Monitor(leaflet_of(classes), require=0.7)
    for seed, name in enumerate(names):
        separation = 0.5 if falls and name == names[-1] else 2.0
        monitor.add_predictions(scored(classes, 600, 10 + seed, separation=separation)[0], batch_id=name)
    return monitor


def comparison_of(classes=PETS, names=("ours", "theirs")):
    ours = scored(classes, 600, 1)[0]
    noise = np.random.default_rng(2).normal(0, 3, ours.log_probabilities.shape)
    theirs = sg.Predictions(logits=ours.log_probabilities + noise, classes=classes)
    models = [(leaflet_of(classes), ours), (leaflet_of(classes, 3, noise=1.8), theirs)]
    return sg.compare(dict(zip(names, models, strict=True)), require=0.8)


@cache
def advice_of():
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    old, new = np.sin(np.arange(32) / 3) * (1.0 + labels[:, None, None]) + rng.normal(0, 0.1, (2, 100, 1, 32))

    def model(batch):
        return 9 * (batch.std(axis=(1, 2)) - 1.06)

    noisy = new + rng.normal(0, 0.5, new.shape)
    return sg.advise(model, old, labels, noisy, shifts=["gaussian_noise", "low_pass"])


def everything(classes):
    """The arguments of `sg.report`, with awkward names wherever a user can give one."""
    return {
        "estimate": estimate_of(classes, require=0.8, segments=np.resize([*AWKWARD[:3], PATH], 600)),
        "audit": audit_of(classes, require=0.8),
        "comparison": comparison_of(classes, (AWKWARD[0], PATH)),
        "history": monitor_of(classes, names=AWKWARD[:3]),
        "baseline": leaflet_of(classes, 3, noise=1.8),
        "advice": advice_of(),
        "examples": list(AWKWARD),
        "title": AWKWARD[0],
    }


@cache
def _one_day():
    monitor = sg.Monitor(leaflet_of(), window="day")
    monitor.add_predictions(scored(PETS, 600, 1)[0], times=["2024-01-01"] * 600)
    monitor.close()
    return monitor.history


def history_with(values):
    """Days from 2024-01-01 with these estimates in percent. "!" marks an alarm, and "-" no data."""
    history, windows = _one_day(), []
    for number, text in enumerate(values.split()):
        start, end = (f"{np.datetime64('2024-01-01') + number + day}T00:00:00+00:00" for day in (0, 1))
        fields = {"number": number, "name": start[:10], "start": start, "end": end}
        if text == "-":
            fields |= {"status": "no data", "rows": 0, "accuracy": None, "low": None, "high": None}
            fields |= {"metrics": {}}
        else:
            value = float(text.rstrip("!")) / 100
            fields |= {"accuracy": value, "low": value - 0.03, "high": value + 0.03}
            fields |= {"metrics": {"accuracy": MetricEstimate(value, value - 0.03, value + 0.03)}}
            alarm = {
                "status": "alarm",
                "reasons": ("confidence",),
                "message": f"Alarm in {start[:10]}: a fall.",
            }
            fields |= alarm if "!" in text else {}
        windows.append(history.windows[0].model_copy(update=fields))
    return history.model_copy(update={"windows": tuple(windows)})


def daily(*separations, first=1, **settings):
    """A window for each day of March. None is a day with no rows."""
    monitor = sg.Monitor(leaflet_of(), window="day", **settings)
    for day, separation in enumerate(separations, first):
        if separation:
            logged = scored(PETS, 600, day, separation=separation)[0]
            monitor.add_predictions(logged, times=[f"2024-03-{day:02}"] * 600)
    monitor.close(f"2024-03-{first + len(separations):02}")
    return monitor


def houses(rows, seed, larger=1.0):
    """Inputs and prices, which vary more for larger houses."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"area": rng.gamma(9, 10 * larger, rows), "age": rng.uniform(0, 80, rows)})
    return x, price_of(x) * rng.lognormal(0, 0.12, rows)


def price_of(x):
    return (3000 * x["area"] - 500 * x["age"] + 60_000).to_numpy()


@cache
def price_leaflet():
    return sg.fit(price_of, *houses(500, 0), task="regression", budget=16, progress=False)


TAGS = ("sport", AWKWARD[0], f"{KITCHEN} > Whisks", "rare")


def tagged(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, len(TAGS))) < [0.5, 0.3, 0.2, 0.01]
    scores = 1 / (1 + np.exp(np.where(truth, -1.5, 2.5) + rng.normal(0, 1.3 * noise, truth.shape)))
    predictions = sg.Predictions(probabilities=scores, classes=TAGS, task="multilabel")
    return predictions, pd.DataFrame(truth.astype(int), columns=TAGS)


@cache
def tag_leaflet():
    return sg.fit_predictions(*tagged(500, 0), budget=5)
