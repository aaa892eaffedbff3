"""The audit of a mean grade, in Python."""

import copy
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import shiftgauge as sg
from benchmarks.audit_grades import LEVEL, SCENARIOS, Scenario
from tests.simulation import logged

RUNS = 20
GRADES = np.random.default_rng(0).uniform(1, 5, 300)


def graded(audit, grades, count, batch=20):
    for _ in range(count // batch):
        rows = audit.draw(batch)
        audit.record(rows, grades[rows])
    return audit


@pytest.mark.parametrize(
    "name",
    [
        "ratings, 3 good judges",
        "ratings, half graded twice, and the worst are disputed",
        "ratings, 20 useless judges",
        "ratings, a judge that praises the worst rows",
        "a skewed loss, 3 judges that point the wrong way",
        "5% fail, and failures return late",
        "ratings that are wrong at first, then corrected",
        "paired ratings, 3 good judges",
    ],
)
def test_the_interval_rarely_ever_misses(name):
    missed = [missed for missed, _ in replace(SCENARIOS[name], rows=200).run(RUNS, labels=80)]
    assert sum(missed) <= binom.ppf(0.995, RUNS, 1 - LEVEL)


def test_each_draw_is_a_fair_bet_whatever_the_judges_say():
    start, grades, _, _ = Scenario("loss", "misleading", rows=50).prepared()
    audit = start(seed=0)
    drawn = audit.draw(25)
    audit.record(drawn[:15], grades[drawn[:15]])
    [tally], left = audit._tallies, np.setdiff1d(np.arange(50), drawn)
    picks = [tally.choose(iter([(row + 0.5) / 50, (left[0] + 0.5) / 50])) for row in range(50)]
    assert [picks[row][0] for row in left] == left.tolist() and {picks[row][0] for row in drawn} == {left[0]}
    offset, weight, least, most, _ = np.array([picks[row][1] for row in left]).T
    assert np.ptp(offset) > 1 and np.mean(offset + weight * grades[left, 0]) == pytest.approx(
        grades[left].sum()
    )
    assert (least <= offset).all() and (offset + weight <= most).all()


def test_judges_narrow_the_interval_on_the_same_rows_and_never_widen_it_much():
    def width(judges):
        return np.mean([width for _, width in Scenario(judges=judges, rows=600).run(3, labels=200)])

    plain = width("no")
    assert max(width("good"), width("untidy"), width("misleading")) < 0.8 * plain
    assert width("useless") < 1.1 * plain
    assert sg.MeanAudit(GRADES, (1, 5), 3).draw(9).tolist() == sg.MeanAudit(300, (1, 5), 3).draw(9).tolist()


def test_late_skipped_and_corrected_grades_widen_it_and_leave_no_trace():
    orderly = graded(sg.MeanAudit(GRADES + np.arange(300) % 3, (1, 5), require=3), GRADES, 20)
    rows = orderly.draw(30)
    messy = copy.deepcopy(orderly)
    orderly.record(rows, GRADES[rows])
    messy.record(rows[10:], [5] * 20)
    messy.skip(rows[:10])
    messy.withdraw(rows[10:])
    for row in rows[np.argsort(-GRADES[rows])]:
        assert messy.low <= orderly.low and orderly.high <= messy.high
        messy.record(row, GRADES[row])
    assert messy.summary() == orderly.summary()


def test_a_pool_graded_to_its_end_gives_the_exact_mean():
    audit = sg.MeanAudit(40, (1, 5), level=0.05, exclude=[0, 1], require=GRADES[2:40].mean())
    assert (audit.low, audit.high, audit.estimate, audit.verdict) == (1, 5, None, "label")
    graded(audit, GRADES, 40)
    assert audit.low == audit.estimate == audit.high == GRADES[2:40].mean() and audit.verdict == "deploy"
    assert audit.labels_needed == 0 and not len(audit.draw(1))


@pytest.mark.parametrize("grade", [0.1, 0.7])
def test_a_bound_stays_inside_until_a_grade_rules_it_out(grade):
    audit = graded(sg.MeanAudit(GRADES, (0.1, 0.7), level=0.05), np.full(300, grade), 20)
    assert audit.low <= grade <= audit.high and 0 < audit.high - audit.low < 0.2


@pytest.mark.parametrize(
    ("require", "verdict", "words"), [(4, "deploy", "stays within"), (2, "reject", "is above")]
)
def test_a_loss_is_judged_the_other_way(require, verdict, words):
    audit = graded(
        sg.MeanAudit(300, (0, 10), require=require, higher_is_better=False, metric="loss"), GRADES, 80
    )
    assert audit.verdict == verdict and f"{words} the required {require}." in str(audit)
    low, high = map(float, str(audit).removeprefix("Mean loss: ").split(",")[0].split(" to "))
    assert audit.low - 0.01 < low <= audit.low and audit.high <= high < audit.high + 0.01


def test_a_budget_ends_the_draws_and_a_sample_counts_towards_it():
    audit = sg.MeanAudit(300, (1, 5), budget=30, require=3)
    rows = np.random.default_rng(0).choice(300, 20, replace=False)
    audit.record_sample(rows, [None, *GRADES[rows[1:]]])
    assert len(audit.draw(50)) == 10 and len(audit.pending) == audit.labels_needed == 11
    assert 1 < audit.low < GRADES.mean() < audit.high < 5
    assert [notice.code for notice in audit.warnings] == ["own_sample", "late_rows"]


@pytest.mark.parametrize(
    ("bounds", "options", "given", "meant"),
    [
        ((1, 5), {}, ["3,5", " 4 ", "'2", np.float32(1.5), "2,667", 5 + 1e-12], [3.5, 4, 2, 1.5, 2.667, 5]),
        ((0, 1), {}, ["Pass", "fail", True, "no", "80%", "1E-2"], [1, 0, 1, 0, 0.8, 0.01]),
        ((0, 1), {"higher_is_better": False}, ["pass", "fail", "yes"], [0, 1, 1]),
        ((-2, 2), {}, ["−1,5", "+2", -0.0], [-1.5, 2, 0]),
    ],
)
def test_grades_are_read_as_people_write_them(bounds, options, given, meant):
    audit = sg.MeanAudit(50, bounds, **options)
    audit.record(audit.draw(len(given)), given)
    assert list(audit.labels.values()) == meant


@pytest.mark.parametrize(
    "grade", [5001, -1, np.inf, np.nan, None, "good", "yes", "80%", "1,234", (1, 2), "3|4"]
)
def test_a_bad_grade_is_refused_by_its_row_and_changes_nothing(grade):
    audit = sg.MeanAudit(50, (0, 5000))
    rows = audit.draw(2)
    with pytest.raises(sg.InputError, match=f"row {rows[1]}"):
        audit.record(rows, [3, grade])
    assert not audit.labels


@pytest.mark.parametrize(
    ("guesses", "options", "message"),
    [
        (0, {}, "number of rows"),
        (True, {}, "number of rows"),
        (None, {}, "a column for each judge"),
        ({}, {}, "at least one judge"),
        ([], {}, "no rows"),
        (np.ones((2, 9)), {}, r"shape \(2, 9\)"),
        ({"a": [1, 2], "b": [1]}, {}, "lengths"),
        ({"a": [[1, 2], [3]]}, {}, "one answer a row"),
        (sg.Predictions(probabilities=[0.1, 0.8]), {}, "got Predictions"),
        (9, {"bounds": (5, 1)}, "bounds"),
        (9, {"bounds": (0, np.inf)}, "Cap a grade"),
        (9, {"bounds": 5}, "bounds"),
        (9, {"require": 0.8}, "from 1 to 5"),
        (9, {"level": 90}, "level"),
        (9, {"higher_is_better": "no"}, "True or False"),
        (9, {"metric": ""}, "grade's name"),
        (9, {"exclude": [9]}, "Cannot exclude"),
    ],
)
def test_bad_options_are_refused(guesses, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.MeanAudit(guesses, **{"bounds": (1, 5), **options})


def test_a_saved_audit_goes_on_as_an_unbroken_one(tmp_path):
    audit = graded(sg.MeanAudit({"a": GRADES.round(), "b": GRADES > 2}, (1, 5), require=3), GRADES, 40)
    audit.save(path := tmp_path / "a")
    resumed = sg.MeanAudit.load(path)
    assert graded(resumed, GRADES, 20).summary() == graded(audit, GRADES, 20).summary()
    assert json.loads(json.dumps(audit.summary(), allow_nan=False))["bounds"] == [1, 5]
    with pytest.raises(sg.InputError, match=r"Open it with MeanAudit\.load"):
        sg.Audit.load(path)
    assert sg.MeanAudit(300, (1, 5)).name != sg.MeanAudit(300, (0, 5)).name


@pytest.mark.parametrize(("higher", "better", "verdict"), [(True, "a", "deploy"), (False, "b", "reject")])
def test_a_paired_audit_tells_the_better_system_and_draws_no_ties(higher, better, verdict):
    same, pairs = np.arange(100), np.column_stack([GRADES, np.maximum(GRADES - 1, 1)])
    pairs[same, 1] = pairs[same, 0]
    first, second = {"j": pairs[:, 0], "k": ["x"] * 300}, {"k": ["x", "y"] * 150, "j": pairs[:, 1]}
    audit = sg.PairedMeanAudit(
        first, second, (1, 5), same=same, higher_is_better=higher, names=("new", "old")
    )
    assert audit.better is None and (audit.low, audit.high) == pytest.approx((-8 / 3, 8 / 3), abs=1e-3)
    graded(audit, pairs, 40)
    assert (audit.better, audit.verdict) == (better, verdict) and "grade of new less that of old" in str(
        audit
    )
    graded(audit, pairs, 200, 200)
    assert audit.labels == {row: tuple(pairs[row]) for row in range(100, 300)}
    assert audit.low == audit.high == (pairs[:, 0] - pairs[:, 1]).mean() == audit.judges[0].value


def test_a_paired_audit_needs_both_grades_and_the_same_judges():
    audit = sg.PairedMeanAudit(9, 9, (1, 5))
    rows = audit.draw(3)
    audit.record(rows[0], (4, "2,5"))
    audit.record(rows[1:], zip([1, 2], [3, 4], strict=True))
    for grades in ([1, 2, 3], [(1, 2), (1, None), (1, 2)], [[1, 2, 3], [1, 2, 3]]):
        with pytest.raises(sg.InputError, match=r"each system|pair of grades"):
            audit.record(rows, grades)
    assert list(audit.labels.values()) == [(4, 2.5), (1, 3), (2, 4)]
    assert sg.PairedMeanAudit(3, 3, (1, 5), same=[0, 1, 2]).better == "tie"
    for second, message in ((8, "same rows"), (np.arange(9), "same judges")):
        with pytest.raises(sg.InputError, match=message):
            sg.PairedMeanAudit(9, second, (1, 5))


def test_a_report_gives_the_verdict_and_the_judges_alone_or_with_a_leaflet():
    judges = pd.DataFrame(
        {"<b>harsh": np.maximum(GRADES - 1, 1), "words": np.where(GRADES > 3, "good", "bad")}
    )
    audit = graded(sg.MeanAudit(judges, (1, 5), require=2.5, metric="coherence"), GRADES, 60)
    alone = sg.report(audit)
    assert (
        "Deploy: the mean coherence reaches the required 2.5." in alone.html and "<b>harsh" not in alone.html
    )
    assert "&lt;b&gt;harsh" in alone.html and f"saved roughly {audit.labels_saved} labels" in alone.markdown
    assert "cannot be tied" not in alone.markdown and "; bias -0." in alone.markdown

    predictions, y = logged(np.random.default_rng(0), 300)
    leaflet = sg.fit_predictions(predictions, y, budget=5)
    assert "the mean coherence is between" in sg.report(leaflet, audit=audit).markdown
    paired = sg.PairedMeanAudit(300, 300, (1, 5), names=("new", "old"))
    paired.record(paired.draw(30), [(1, 4)] * 30)
    assert "Do not deploy: the mean grade of “new” less that of “old” falls short" in repr(sg.report(paired))
    for refused, message in (
        (lambda: leaflet.estimate_predictions(predictions, audit=audit), "one of grades"),
        (lambda: sg.report(leaflet, audit=paired), "its own report"),
        (lambda: sg.report(audit, baseline=leaflet), "audit alone"),
        (lambda: sg.report(sg.Audit(predictions)), "Give its leaflet"),
    ):
        with pytest.raises(sg.InputError, match=message):
            refused()
