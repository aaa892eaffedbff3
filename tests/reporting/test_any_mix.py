"""Any mix of real results about the same rows keeps the order of evidence."""

from functools import cache

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from tests.reporting.samples import PETS, labels_at, leaflet_of, scored

ROWS = 300
SOUTH = np.arange(ROWS) < 60
LEADS = {"Deploy": "deploy", "Do not deploy": "reject", "Cannot tell yet": "label", "No verdict": None}


@cache
def log_of(looks):
    """The decisions are the same however the scores look."""
    doubt = {"sure": 1, "timid": 20, "timid in the south": np.where(SOUTH, 40, 1)[:, None]}[looks]
    return sg.Predictions(logits=scored(PETS, ROWS, 1)[0].log_probabilities / doubt, classes=PETS)


def truth_of(accuracy):
    return labels_at(log_of("sure"), accuracy)


def some(accuracy, count):
    return dict(zip(range(ROWS - count, ROWS), truth_of(accuracy)[ROWS - count :], strict=True)) or None


@cache
def estimate_of(looks, accuracy, labels, require):
    parts = np.where(SOUTH, "south", "north")
    return leaflet_of().estimate_predictions(
        log_of(looks), labels=some(accuracy, labels), require=require, segments=parts
    )


@cache
def audit_of(looks, accuracy, labels, require):
    audit = sg.Audit(log_of(looks), leaflet=leaflet_of(), require=require)
    if labels:
        rows = audit.draw(labels)
        audit.record(rows, truth_of(accuracy)[rows])
    return audit


@cache
def history_of(looks, accuracy, labels, require):
    monitor = sg.Monitor(leaflet_of(), require=require)
    monitor.add_predictions(log_of(looks))
    if known := some(accuracy, labels):
        monitor.label(list(known.values()), rows=list(known))
    return monitor.history


@cache
def comparison_of(looks, accuracy, labels, require):
    noise = np.random.default_rng(2).normal(0, 3, (ROWS, 2))
    theirs = sg.Predictions(logits=log_of("sure").log_probabilities + noise, classes=PETS)
    models = {"ours": (leaflet_of(), log_of(looks)), "theirs": (leaflet_of(PETS, 3, noise=1.8), theirs)}
    return sg.compare(models, labels=some(accuracy, labels), require=require)


MAKERS = {"estimate": estimate_of, "audit": audit_of, "history": history_of, "comparison": comparison_of}
LOOKS, ACCURACIES = st.sampled_from(["sure", "timid", "timid in the south"]), st.sampled_from([0.95, 0.6])
LABELS, REQUIREMENTS = st.sampled_from([0, 5, 60, ROWS]), st.sampled_from([0.8, None, 0.4, 0.87])


def alone(found, require):
    return "deploy" if found.low >= require else "reject" if found.high < require else "label"


def by_the_order(accuracy, exact, audit, estimated, require):
    if exact:
        return "deploy" if accuracy >= require else "reject"
    if audit and alone(audit, require) != "label":
        return alone(audit, require)
    ruled_out = audit and estimated and (estimated.high < audit.low or audit.high < estimated.low)
    return "label" if ruled_out or not estimated else alone(estimated, require)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    LOOKS,
    ACCURACIES,
    st.dictionaries(st.sampled_from(list(MAKERS)), st.tuples(LABELS, REQUIREMENTS), min_size=1),
)
def test_a_report_keeps_the_order_and_has_no_plain_deploy_beside_a_rejection(looks, accuracy, mix):
    results = {name: MAKERS[name](looks, accuracy, *asked) for name, asked in mix.items()}
    title = sg.report(leaflet_of(), **results).markdown.split("**")[1]
    said = title.removeprefix("Alarm in the latest window. ")
    [verdict] = [verdict for lead, verdict in LEADS.items() if said.startswith(lead)]
    require = max((require for _, require in mix.values() if require is not None), default=None)
    if require is None:
        assert verdict is None
        return
    estimate, audit, history, comparison = map(results.get, MAKERS)
    ours = comparison and next(model for model in comparison.ranking if model.name == "ours")
    estimates = [found for found in (estimate, history and history.windows[-1], ours) if found]
    exact = any(labels == ROWS for labels, _ in mix.values())
    assert verdict == by_the_order(accuracy, exact, audit, next(iter(estimates), None), require)
    intervals = [*estimates, *(estimate.segments if estimate else ()), *([audit] if audit else ())]
    if (history and history.alarming) or any(alone(found, require) == "reject" for found in intervals):
        assert not title.startswith("Deploy:")
