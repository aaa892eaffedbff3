import copy
import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from benchmarks.audit_coverage import LEVEL, SCENARIOS, at_once, miss_rate, prompt, simulated, widths
from shiftgauge.audit import Audit, PairedAudit
from shiftgauge.audit.bounds import betting
from shiftgauge.core.predictions import Predictions

RUNS = 30


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_interval_rarely_ever_misses(name):
    scenario = SCENARIOS[name]
    # Prompt labels only narrow the interval, so a miss within a batch is still there at its end.
    if scenario.labeller is prompt and 10 * scenario.batches < scenario.rows:
        scenario = replace(scenario, labeller=at_once)
    assert RUNS * miss_rate(scenario, RUNS) <= binom.ppf(0.995, RUNS, 1 - LEVEL)


@pytest.mark.parametrize("misled", [False, True])
def test_each_draw_is_a_fair_bet(misled):
    """Over every row that could come next, the estimate averages to the true total and keeps its range."""
    predictions, labels = simulated(60, 0.7, -1.5)
    right = predictions.decisions == labels
    audit = Audit(predictions, require=0.5, judges=(predictions.decisions + right) % 3 if misled else None)
    drawn = audit.draw(25)
    audit.record(drawn[:15], labels[drawn[:15]])
    [tally] = audit._tallies
    random = np.random.default_rng(0)
    picks = [tally.choose(iter(random.random, None)) for _ in range(7000)]
    terms = dict(picks)
    assert set(terms) == set(range(60)) - set(drawn)

    chances = np.array([1 / each.weight for each in terms.values()])
    counts = np.bincount([row for row, _ in picks])[list(terms)]
    assert np.abs((counts - 7000 * chances) / np.sqrt(7000 * chances)).max() < 4
    assert chances.max() > 1.1 * chances.min()
    estimates = np.array([each.offset + each.weight * right[row] for row, each in terms.items()])
    assert chances @ estimates == pytest.approx(right[list(terms)].sum())
    assert all(each.least <= each.offset < each.offset + each.weight <= each.most for each in terms.values())


@pytest.mark.parametrize("side", [1, -1])
def test_a_bound_keeps_its_risk_over_every_order_of_a_small_pool(side):
    size, total, risk = 11, 5, 0.2
    left = np.arange(size, 0, -1.0)
    terms = np.column_stack([0 * left, left, 0 * left, left, 1.5 / left])
    misses = []
    for hits in itertools.combinations(range(size), total):
        values = np.isin(np.arange(size), hits).astype(float)
        misses.append(side * betting.bound(terms, values, side, risk, range(size + 1), 0) > side * total)
    assert risk / 4 < np.mean(misses) <= risk


@pytest.mark.parametrize("options", [{}, {"budget": 80}, {"metric": "recall:1"}])
def test_missing_labels_only_ever_widen_the_interval(options):
    predictions, labels = simulated(300, 0.7, 1)
    audit = Audit(predictions, **options)
    for _ in range(8):
        rows = audit.draw(10)
        audit.record(rows, labels[rows])
    for row in np.random.default_rng(0).permutation(list(audit.labels)):
        low, high = audit.low, audit.high
        audit.withdraw([row])
        assert audit.low <= low and high <= audit.high
    assert (audit.low, audit.high) == (0, 1)


def test_the_order_of_arrival_leaves_no_trace():
    predictions, labels = simulated(400, 0.75, 1)
    orderly = Audit(predictions, require=0.7)
    rows = orderly.draw(60)
    messy = copy.deepcopy(orderly)
    orderly.record(rows, labels[rows])

    messy.record(rows[10:30], (labels[rows[10:30]] + 1) % 3)
    messy.skip(rows[:10])
    for row in rows[np.argsort(predictions.decisions[rows] != labels[rows])].repeat(2):
        messy.record([row], [labels[row]])
        assert messy.low <= messy.high
    assert messy.summary() == orderly.summary()
    assert messy.draw(20).tolist() == orderly.draw(20).tolist()


@pytest.mark.parametrize("budget", [None, 1000])
@pytest.mark.parametrize("metric", ["accuracy", "precision:1", "recall:2"])
def test_a_pool_labelled_to_its_end_gives_the_exact_value(metric, budget):
    predictions, labels = simulated(90, 0.7, 1)
    right = predictions.decisions == labels
    truth = {
        "accuracy": right.mean(),
        "precision:1": right[predictions.decisions == 1].mean(),
        "recall:2": right[labels == 2].mean(),
    }[metric]
    # At so low a level most runs miss on the way, and must still end on the truth.
    for seed in range(4):
        audit = Audit(predictions, seed, metric=metric, budget=budget, level=0.05)
        while len(rows := audit.draw(7)):
            audit.record(rows, labels[rows])
        assert audit.low == audit.estimate == audit.high == truth


@pytest.mark.parametrize("accuracy", [0, 1])
def test_an_extreme_stays_inside_until_a_label_rules_it_out(accuracy):
    predictions, labels = simulated(300, accuracy, 1)
    for seed in range(10):
        audit = Audit(predictions, seed, level=0.05)
        rows = audit.draw(30)
        audit.record(rows, labels[rows])
        assert audit.low <= accuracy <= audit.high and 0 < audit.high - audit.low < 0.2


def test_a_budget_gives_the_hypergeometric_interval():
    predictions, labels = simulated(400, 0.8, 1)
    audit = Audit(predictions, budget=50)
    rows = audit.draw(80)
    audit.record(rows, labels[rows])
    hits, counts = (predictions.decisions == labels)[rows].sum(), np.arange(401)
    tails = np.minimum(hypergeom.sf(hits - 1, 400, counts, 50), hypergeom.cdf(hits, 400, counts, 50))
    assert len(rows) == 50
    assert [audit.low, audit.high] == (counts[tails > 0.05][[0, -1]] / 400).tolist()


@pytest.mark.parametrize("signal", [1.5, 0])
def test_200_labels_give_at_most_15_points(signal):
    assert widths(5, signal).max() <= 0.15


def test_good_predictions_narrow_the_interval():
    assert widths(8, signal=1.5).mean() < 0.9 * widths(8, signal=0).mean()


def test_a_paired_audit_draws_only_disagreements_and_ends_on_the_difference():
    first, labels = simulated(200, 0.8, 1)
    second = Predictions(logits=first.log_probabilities + np.random.default_rng(0).normal(size=(200, 3)) * 2)
    audit = PairedAudit(first, second)
    rows = audit.draw(200)
    assert sorted(rows) == np.flatnonzero(first.decisions != second.decisions).tolist()
    assert audit.better is None

    audit.record(rows, labels[rows])
    difference = (first.decisions == labels).mean() - (second.decisions == labels).mean()
    assert audit.low == audit.high == pytest.approx(difference)
    assert (audit.better, audit.verdict) == ("a", "deploy")
