"""A fraud model with 3% positives, whose flagged rows get their labels a week late.

    python -m benchmarks.monitor_fraud [falls] [healthy] [metrics] [draws]

Every run draws its own 5,000 labelled rows and fits its own leaflet. A week has 5,000 rows. In a bad week
fraud looks more like the rest: recall falls from 66% to 13%, precision from 53% to 18%, and the flags by 42%.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import shiftgauge as sg

CLASSES = np.array(["fine", "fraud"])
COSTS = [[0, 1], [20, 0]]
HEALTHY, BAD = 2.5, 0.96


def week(rng, signal=HEALTHY, rows=5000, share=0.03, offset=0.0):
    """Predictions and true labels. `signal` is how far fraud stands out, and `offset` lowers every score."""
    fraud = rng.random(rows) < share
    scores = expit(HEALTHY * (rng.normal(signal * fraud) - HEALTHY / 2) + logit(0.03) - offset)
    predictions = sg.Predictions(probabilities=scores, classes=CLASSES, decisions=1 * (scores > 0.2))
    return predictions, CLASSES[1 * fraud]


def fitted(rng):
    return sg.fit_predictions(*week(rng), budget=5, progress=False)


def first_alarm(seed, signals, every=0, **settings):
    """The week, from 1, at whose end the first alarm is raised. By then the week before has its labels.

    They are of the flagged rows, or else of one row in `every`.
    """
    rng = np.random.default_rng(seed)
    monitor, waiting = sg.Monitor(fitted(rng), **settings), None
    for number, signal in enumerate(signals, start=1):
        late = monitor.label(waiting[0], rows=waiting[1]).alarms if waiting else ()
        predictions, labels = week(rng, signal)
        update = monitor.add_predictions(predictions)
        if late or update.alarms:
            return number
        rows = np.arange(0, len(labels), every) if every else np.flatnonzero(predictions.decisions)
        waiting = labels[rows], update.rows.start + rows
    return None


def caught(runs, **options):
    weeks = [first_alarm(seed, [HEALTHY] * 3 + [BAD] * 3, **options) for seed in range(runs)]
    counts = {f"bad week {n}": weeks.count(3 + n) for n in (1, 2, 3)}
    return {"too soon": sum(map(weeks.count, (1, 2, 3))), **counts, "missed": weeks.count(None)}


def false_alarms(runs, weeks=8, **options):
    return sum(first_alarm(1000 + seed, [HEALTHY] * weeks, **options) is not None for seed in range(runs))


def show_falls():
    found = {name: caught(20, metric=name) for name in ("precision:fraud", "recall:fraud", None)}
    print(pd.DataFrame(found).T.to_string())


def show_healthy():
    print(f"False alarms in 8 weeks: {false_alarms(200, metric='precision:fraud')} of 200 runs")


def show_metrics():
    plans = [{"metric": name} for name in ("recall:fraud", "average_precision:fraud", "roc_auc")]
    plans += [{"metric": "cost", "costs": COSTS}, {"metric": "f1:fraud", "every": 4, "random_labels": True}]
    for plan in plans:
        options = {"every": 1} | plan
        print(plan, caught(10, **options), f"false alarms: {false_alarms(10, **options)} of 10", flush=True)


def drawn_recall(monitor, rng, signal, count):
    """The true recall of a week, and what the labels of its flagged rows and of a draw say."""
    predictions, labels = week(rng, signal)
    first = monitor.add_predictions(predictions).rows.start
    rows = np.append(first + np.flatnonzero(predictions.decisions), monitor.draw(count))
    monitor.label(labels[rows - first], rows=rows)
    return predictions.decisions[labels == "fraud"].mean(), monitor.history.windows[-1]


def show_draws():
    rng, lines = np.random.default_rng(0), []
    leaflets = [fitted(rng) for _ in range(40)]
    for name, signal in (("healthy", HEALTHY), ("bad", BAD)):
        for count, leaflet in ((count, leaflet) for count in (100, 500) for leaflet in leaflets):
            truth, window = drawn_recall(sg.Monitor(leaflet, metric="recall:fraud"), rng, signal, count)
            for source, metrics in (("labels alone", window.realised_metrics), ("estimate", window.metrics)):
                _, low, high = metrics["recall:fraud"].interval
                lines.append((source, name, count, truth, low, high, low <= truth <= high))
    table = pd.DataFrame(lines, columns=["from", "week", "drawn", "truth", "low", "high", "covered"])
    print(table.groupby(["from", "week", "drawn"]).mean().round(2).to_string())


if __name__ == "__main__":
    parts = {"falls": show_falls, "healthy": show_healthy, "metrics": show_metrics, "draws": show_draws}
    for part in sys.argv[1:] or parts:
        parts[part]()
