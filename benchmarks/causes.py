"""Whether `result.causes` names what was broken on purpose, and keeps quiet when nothing was.

    python -m benchmarks.causes [columns] [shifts] [FAMILY ...]

`columns` breaks the numeric column that matters most to each everyday table model. `shifts` plants shifts
in images, text and signals. docs/results.md says which limits were set with them in view.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks import everyday
from benchmarks.cases import cases as severe
from benchmarks.tables import show
from shiftgauge.data import take
from shiftgauge.leaflet.leaflet import contents_of

HALVINGS, ROWS, HARM = 3, 400, 0.05
SHIFTED = ("digits", "activity", "reviews")
FAULTS = {
    "× 100": ("units", lambda column: column * 100),
    "blanked": ("blank", lambda column: column * np.nan),
    "stuck": ("stuck", lambda column: column * 0 + column.median()),
}


def replaced(x, name, values):
    x = x.copy()
    x[name] = values
    return x


def most_important(model, x, y):
    """The numeric column whose permutation raises the Brier score most."""
    rng, truth = np.random.default_rng(0), y[:, None] == model.classes_
    losses = {
        name: ((model.predict_proba(replaced(x, name, rng.permutation(x[name]))) - truth) ** 2).mean()
        for name in x.select_dtypes("number")
    }
    return max(losses, key=losses.get)


def log_of(model, x):
    scores, decisions = model.predict_proba(x), model.predict(x)
    return sg.Predictions(probabilities=scores, decisions=decisions, classes=model.classes_, inputs=x)


def explainers(model, x, y):
    """From new rows to their causes, by way of the model and by way of its log."""
    own, logged = sg.fit(model, x, y, budget=5), sg.fit_predictions(log_of(model, x), y, budget=5)
    return {
        "Model": lambda new: own.estimate(model, new).causes,
        "Log": lambda new: logged.estimate_predictions(log_of(model, new)).causes,
    }


def column_trials(case):
    model, (x, y) = case.models[0], case.rows(case.source)
    name = most_important(model, x, y)
    for seed in range(HALVINGS):
        first, second = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
        for route, explain in explainers(model, x.iloc[first], y[first]).items():
            yield route, "Unshifted halves: any cause", bool(explain(x.iloc[second]))
            if seed == 0:
                shifted = case.rows(case.targets[-1])[0]
                yield from ((route, *trial) for trial in broken(explain, name, x.iloc[second], ""))
                yield from ((route, *trial) for trial in broken(explain, name, shifted, ", on a real shift"))
                yield (
                    route,
                    "A real shift alone: a broken feed first",
                    any(c.broken for c in explain(shifted)[:1]),
                )


def broken(explain, name, x, suffix):
    for fault, (kind, spoil) in FAULTS.items():
        causes = explain(replaced(x, name, spoil(x[name])))
        yield f"{fault}{suffix}: named first", [cause.name for cause in causes[:1]] == [name]
        yield f"All three{suffix}: the right kind", any((c.name, c.kind) == (name, kind) for c in causes)


def columns(families):
    cases = [case for case in everyday.cases(families) if case.model != "tfidf"]
    tally([(case.family, *trial) for case in cases for trial in column_trials(case)])


def tally(trials):
    table = pd.DataFrame(trials, columns=["family", "route", "trial", "happened"])
    counts = table.groupby(["trial", "route"]).happened.agg(
        lambda one: f"{one.sum()} of {len(one)} ({one.mean():.0%})"
    )
    show(f"{table.family.nunique()} families", counts.unstack().fillna("–").to_dict("index"), "Trial")


def shift_trials(case):
    """The leaflet is fitted on half of the source, and the other half is shifted afresh."""
    model, (x, y), rng = case.models[0], case.rows(case.source), np.random.default_rng(0)
    first, second = (half[:ROWS] for half in np.array_split(rng.permutation(len(y)), 2))
    leaflet = sg.fit(model, take(x, first), y[first], budget="quick")

    def named(new):
        causes = leaflet.estimate(model, new, max_rows=ROWS).causes
        return next((cause.message for cause in causes if cause.kind == "shift"), "")

    yield "Unshifted halves: any cause", bool(leaflet.estimate(model, take(x, second)).causes)
    for label in np.unique(y)[:3]:
        rows = second[(y[second] == label) | (rng.random(len(second)) < 1 / 3)]
        yield "Other class shares: a shift is named", bool(named(take(x, rows)))
    for target in case.targets:
        yield "Real shifts: a shift is named", bool(found := named(case.rows(target)[0]))
        print(case.source, "to", target, found or "-", file=sys.stderr)
    tests = [test for test in contents_of(leaflet).tests if test.kind == "shift" and len(test.steps) == 1]
    harmful = {test.steps[0][0] for test in tests if test.value < leaflet.source_accuracy - HARM}
    for name in sorted(harmful):
        found = named(sg.shifts.apply(name, take(x, second), 4, seed=1))
        yield "Planted: it is named", repr(name) in found
        yield "Planted: only others are named", bool(found) and repr(name) not in found


def shifts(families):
    firsts = {case.family: case for case in reversed(severe(families or SHIFTED))}
    tally([(family, family, *trial) for family, case in firsts.items() for trial in shift_trials(case)])


if __name__ == "__main__":
    parts = {"columns": columns, "shifts": shifts}
    with warnings.catch_warnings(action="ignore"):
        for part in [word for word in sys.argv[1:] if word in parts] or parts:
            parts[part]([word for word in sys.argv[1:] if word not in parts])
