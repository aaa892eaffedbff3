"""Comparing regressions and taggers. tests/test_compare.py has the classifiers, and all that is shared."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import shiftgauge as sg
from shiftgauge.comparison.pairing import Disputes, equal_rows
from shiftgauge.tasks import task_named
from tests import rivals
from tests.tagging import log_of


@pytest.fixture(scope="module", params=[rivals.regressions, rivals.taggers])
def world(request):
    rng = np.random.default_rng(0)
    return rivals.leaflets_of(request.param, rng, 400), *request.param(rng, 300, shift=1.0)


def test_with_every_row_labelled_the_ranking_is_exact_in_the_tasks_own_metric(world):
    leaflets, logs, truths, goodness = world
    require = abs(np.mean(goodness))
    result = rivals.compared(leaflets, logs, labels=truths, require=require)
    [pair] = result.differences
    assert [one.value for one in result.ranking] == pytest.approx(np.abs(sorted(goodness, reverse=True)))
    assert [(one.accuracy, one.verdict) for one in result.ranking] == [(None, "deploy"), (None, "reject")]
    assert pair.low == pair.high == pytest.approx(np.ptp(goodness)) and pair.value <= pair.bound
    assert sg.Comparison.from_dict(result.to_dict()) == result
    title = task_named(result.task).kinds[result.metric].heading
    assert str(result).startswith(title) and title in result._repr_html_()


def test_an_audits_labels_narrow_the_lead_as_the_same_labels_do(world):
    leaflets, logs, truths, goodness = world
    audit = sg.Audit(logs[1], **{"cap": 20} if truths.ndim == 1 else {})
    rows = audit.draw(80)
    audit.record(rows, truths[rows])
    bare, audited, labelled = (
        rivals.compared(leaflets, logs, **options).differences[0]
        for options in ({}, {"audit": audit}, {"labels": {row: truths[row] for row in rows}})
    )
    assert audited.low < rivals.true_lead(audited, goodness) < audited.high
    assert audited.high - audited.low < bare.high - bare.low and not bare.told_apart
    assert (audited.low, audited.high) == pytest.approx((labelled.low, labelled.high), abs=1e-3)


def test_a_broken_regression_ranks_last_and_leaves_the_others_value_alone():
    rng = np.random.default_rng(0)
    leaflets, (logs, truths, goodness) = (
        rivals.leaflets_of(rivals.regressions, rng),
        rivals.regressions(rng, 400),
    )
    broken = sg.Predictions(values=100 * logs[0].values)
    result = rivals.compared(leaflets, [broken, logs[1]], labels=dict(enumerate(truths[:30])))
    assert (result.best, result.tied) == ("b", ())
    assert result.ranking[0].value == pytest.approx(-goodness[1], rel=0.25)


def test_tags_are_matched_by_name():
    rng = np.random.default_rng(0)
    ([log, _], truths, _), labels = rivals.taggers(rng, 300), {0: ["t0"], 1: [], 2: ["t2", "t0"]}
    logs = log, log.aligned(log.classes[::-1])
    leaflets = sg.fit_predictions(logs[0], truths), sg.fit_predictions(logs[1], truths[:, ::-1])
    result = rivals.compared(leaflets, logs, labels=labels)
    assert "decide every row alike" in str(result) and result.differences[0].high == 0
    assert result.ranking[0].alone == pytest.approx(result.ranking[1].alone, abs=0.005)


def test_models_of_different_tasks_are_refused(world):
    leaflets, logs, *_ = world
    log = sg.Predictions(probabilities=np.linspace(0, 1, 300))
    classifier = sg.fit_predictions(log, log.decisions, budget=5)
    with pytest.raises(sg.InputError, match=f"'a' is for {leaflets[0].task}, 'b' is for classification"):
        rivals.compared([leaflets[0], classifier], [logs[0], log])
    with pytest.raises(sg.InputError, match=r"For the model 'b'.*got classification"):
        rivals.compared(leaflets, [logs[0], log])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(arrays(bool, st.tuples(st.just(3), st.integers(1, 3), st.integers(1, 3))))
def test_no_truth_parts_two_taggers_by_more_than_the_bound(marks):
    task, logs = task_named("multilabel"), [log_of(2.0 * one - 1) for one in marks[:2]]
    first, second = (task.measured(log, np.pad(marks[2], [(0, 0), (0, 1)]).astype(int)) for log in logs)
    assert abs(first - second) <= task.comparing.bound(*logs) + 1e-12


def test_equal_regressions_are_told_apart_wrongly_no_more_often_than_the_level_says():
    rng, comparing, found = np.random.default_rng(0), task_named("regression").comparing, []
    for _ in range(150):
        (a, b), truths, _ = rivals.regressions(rng, 400, shift=0.5)
        stakes, rows = comparing.apart(a, b), np.arange(400)
        gains = (abs(b.values - truths) - abs(a.values - truths)) / stakes
        disputes = Disputes(
            comparing.kinds(a, b), 0.0 * rows, np.where(rows < 40, gains, np.nan), rows, stakes
        )
        _, low, high = disputes.open_gain(1, 1, equal_rows(stakes[40:]), 0.9)
        true = np.average(gains[40:], weights=stakes[40:])
        found.append((low <= true <= high, low > 0 >= true or high < 0 <= true))
    covered, wrong = np.mean(found, axis=0)
    assert covered >= 0.87 and wrong <= 0.05
