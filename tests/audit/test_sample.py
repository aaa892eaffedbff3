"""A sample that the user drew. test_validity.py simulates its coverage."""

import copy

import numpy as np
import pytest
from scipy.stats import chisquare, hypergeom

import shiftgauge as sg
from benchmarks.audit_coverage import simulated
from shiftgauge.audit.bounds.sample import shuffled

SCORES, LABELS = simulated(400, 0.8, 1.5)
RIGHT = SCORES.decisions == LABELS
RIVAL = sg.Predictions(logits=SCORES.log_probabilities + np.random.default_rng(0).normal(size=(400, 3)))
ROWS = np.random.default_rng(5).choice(400, 90, replace=False)
KINDS = {
    "accuracy": lambda: sg.Audit(SCORES, require=0.8),
    "precision": lambda: sg.Audit(SCORES, metric="precision:1"),
    "recall": lambda: sg.Audit(SCORES, metric="recall:1"),
    "budget": lambda: sg.Audit(SCORES, metric="recall:1", budget=120),
    "paired": lambda: sg.PairedAudit(SCORES, RIVAL),
}


def sampled(audit, rows=ROWS):
    audit.record_sample(rows, LABELS[rows])
    return audit


def exact(rows, among, risk):
    rows, size = rows[among[rows]], among.sum()
    law, hits = hypergeom(size, np.arange(size + 1), len(rows)), RIGHT[rows].sum()
    return (np.flatnonzero(np.minimum(law.sf(hits - 1), law.cdf(hits)) > risk)[[0, -1]] / size).tolist()


@pytest.mark.parametrize(("budget", "risk"), [(90, 0.05), (None, 0.04)])
@pytest.mark.parametrize(
    ("metric", "among"), [("accuracy", LABELS >= 0), ("precision:1", SCORES.decisions == 1)]
)
def test_a_sample_gives_the_hypergeometric_interval(metric, among, budget, risk):
    audit = sampled(sg.Audit(SCORES, metric=metric, budget=budget))
    assert [audit.low, audit.high] == exact(ROWS, among, risk)
    assert audit.labels == {row: str(LABELS[row]) for row in ROWS}
    assert [notice.code for notice in audit.warnings] == ["own_sample"]
    assert "uniformly at random" in str(audit) and audit.summary()["sampled"] == 90
    assert len(audit.draw(5)) == (0 if budget else 5)


def test_later_draws_share_the_risk_with_the_sample():
    """The bets keep a fifth of the risk, so they prove what they would alone at the level 0.98."""
    audit, strict = sg.Audit(SCORES, level=0.9), sg.Audit(SCORES, level=0.98)
    rows = sampled(audit, ROWS[:5]).draw(150)
    audit.record(rows, LABELS[rows])
    strict._replay(audit._progress().model_copy(update={"sampled": 0}))
    assert (audit.low, audit.high) == (strict.low, strict.high)


def test_the_draws_complete_a_budget_that_the_sample_began():
    audit = sampled(sg.Audit(SCORES, budget=120))
    rows = audit.draw(100)
    audit.record(rows, LABELS[rows])
    assert len(rows) == 30
    assert [audit.low, audit.high] == exact(np.concatenate([ROWS, rows]), LABELS >= 0, 0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_is_stored_and_corrected_and_drawn_on(kind, tmp_path):
    audit, fresh = sampled(KINDS[kind]()), KINDS[kind]()
    assert audit.name == fresh.name and audit.high - audit.low < 0.7 * (fresh.high - fresh.low)
    assert type(audit.low) is float
    assert sampled(fresh, np.sort(ROWS)).summary() == audit.summary()
    audit.save(tmp_path / "a")
    with type(audit).editing(tmp_path / "a") as stored:
        stored.record(ROWS[:40], (LABELS[ROWS[:40]] + 1) % 3)
        stored.withdraw(ROWS[40:50])
        assert (stored.low, stored.high) != (audit.low, audit.high)
    stored = type(audit).load(tmp_path / "a")
    stored.record(ROWS, LABELS[ROWS])
    assert stored.summary() == audit.summary()
    rows = audit.draw(30)
    assert stored.draw(30).tolist() == rows.tolist() and len(set(rows) - set(ROWS)) == 30


@pytest.mark.parametrize("kind", ["accuracy", "precision", "recall", "paired"])
def test_labelling_on_to_the_end_gives_the_exact_value(kind):
    audit, plain = sampled(KINDS[kind]()), KINDS[kind]()
    for each in (audit, plain):
        rows = each.draw(400)
        each.record(rows, LABELS[rows])
    assert audit.low == audit.high == plain.low


def test_a_missing_label_stays_in_the_sample_and_counts_against_both_bounds():
    whole, audit = sampled(sg.Audit(SCORES, budget=90)), sg.Audit(SCORES, budget=90)
    audit.record_sample(ROWS, [None] * 20 + LABELS[ROWS[20:]].tolist())
    assert set(audit.pending) == set(ROWS[:20]) and audit.low < whole.low and whole.high < audit.high
    audit.record(ROWS[:20], LABELS[ROWS[:20]])
    assert audit.summary() == whole.summary()


def test_a_bet_on_the_sample_knows_no_later_label():
    audit, other = sampled(sg.Audit(SCORES)), sg.Audit(SCORES)
    later = np.isin(ROWS, list(audit.labels)[45:])
    other.record_sample(ROWS, (LABELS[ROWS] + later) % 3)
    same = (audit._progress().terms == other._progress().terms).all(axis=1)
    assert same[:46].all() and not same[46:].any()


def test_every_row_is_as_likely_to_come_first_under_one_seed():
    random = np.random.default_rng(0)
    firsts = [shuffled(random.choice(30, 10, replace=False), 0)[0] for _ in range(3000)]
    assert chisquare(np.bincount(firsts, minlength=30)).pvalue > 0.001


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([], [], "at least one row"),
        ([3, 4, 3], [0, 0, 0], "Row 3 is in the sample more than once"),
        ([3, 400], [0, 0], "lacks or excludes"),
        ([3, -1], [0, 0], "lacks or excludes"),
        ([3, 7], [0, 0], "lacks or excludes"),
        ([3, 4], [0], "one label for each"),
        (RIGHT, LABELS, "flatnonzero"),
        (range(100, 161), LABELS[100:161], "budget is 60"),
        (np.flatnonzero(SCORES.decisions == 1)[10:40], [1] * 30, "as flagged rows do"),
        (np.argsort(SCORES.probabilities.max(axis=1))[-20:], [1] * 20, "as flagged rows do"),
    ],
)
def test_a_bad_sample_is_refused_and_changes_nothing(rows, labels, message):
    audit = sg.Audit(SCORES, budget=60, exclude=[7])
    before = audit.summary()
    with pytest.raises(sg.InputError, match=message):
        audit.record_sample(rows, labels)
    assert audit.summary() == before


def test_flagged_rows_are_a_sample_for_their_precision():
    flagged = SCORES.decisions == 1
    rows = np.random.default_rng(0).choice(np.flatnonzero(flagged), 50, replace=False)
    audit = sampled(sg.Audit(SCORES, metric="precision:1", budget=50), rows)
    assert [audit.low, audit.high] == exact(rows, flagged, 0.05)


def test_the_head_of_the_data_gets_a_warning_that_is_stored(tmp_path):
    sampled(sg.Audit(SCORES), np.arange(30)).save(tmp_path / "a")
    assert "crowded_sample" in [notice.code for notice in sg.Audit.load(tmp_path / "a").warnings]


def test_a_sample_comes_once_and_before_any_draw():
    drawn = sg.Audit(SCORES)
    drawn.draw(1)
    for audit in (drawn, sampled(sg.Audit(SCORES), ROWS[:10])):
        with pytest.raises(sg.InputError, match="before any draw"):
            sampled(audit, ROWS[10:])


def test_two_copies_join_only_if_they_began_alike(tmp_path):
    path, empty = tmp_path / "a", sg.Audit(SCORES)
    drawing, resampling, idle = (copy.deepcopy(empty) for _ in range(3))
    sampled(empty).save(path)
    drawing.draw(3)
    for other in (drawing, sampled(resampling, ROWS[:50])):
        with pytest.raises(sg.InputError, match="began with different rows"):
            other.save(path)
    idle.save(path)
    assert idle.summary() == sg.Audit.load(path).summary() == empty.summary()
