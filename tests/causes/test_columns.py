import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.causes import InputSample, InputSummary, causes_of
from shiftgauge.causes.ranking import Suspects
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from tests.causes.samples import customers, found, logged, model

NEW, LABELS = customers(1)
SOME = np.arange(len(NEW)) % 4 == 0
FAULTS = [
    ("income", lambda v: v * 100, "units", "100 times larger"),
    ("income", lambda v: v / 1000, "units", "1,000 times smaller"),
    ("age", lambda v: v.mask(SOME, v * 100), "units", "25% of the rows"),
    ("age", lambda v: v * np.nan, "blank", "every row"),
    ("age", lambda v: v.mask(SOME), "blank", "25% of the rows"),
    ("age", lambda v: v * 0 + 40, "stuck", "at 40 in every row"),
    ("age", lambda v: v.mask(SOME, -999), "stuck", "at -999 in 25%"),
    ("city", lambda v: v.str.upper(), "respelt", "spelt otherwise"),
    ("city", lambda v: v.str[:0] + "unknown", "stuck", "at 'unknown'"),
    ("city", lambda v: v.str[:0], "blank", "every row"),
]


@pytest.mark.parametrize(("name", "spoil", "kind", "words"), FAULTS)
def test_a_broken_feed_is_named_from_the_model_and_from_its_log(
    leaflet, log_leaflet, name, spoil, kind, words
):
    x = NEW.assign(**{name: spoil(NEW[name])})
    result = leaflet.estimate(model, x)
    assert found(result) == [(name, kind)]
    assert words in result.causes[0].message
    assert log_leaflet.estimate_predictions(logged(x)).causes == result.causes


def test_a_new_population_is_no_broken_feed_and_is_ranked_by_its_effect(leaflet):
    x = NEW.assign(age=NEW.age + 6, income=NEW.income * 1.3, noise=NEW.noise + 2)
    result = leaflet.estimate(model, x)
    assert found(result)[:3] == [("age", "population"), ("income", "population"), ("noise", "population")]
    assert not any(cause.broken for cause in result.causes)
    age, income, noise = result.causes[:3]
    effects = [np.abs(model(NEW.assign(**{name: x[name]})) - model(NEW)).mean() for name in ("age", "income")]
    assert (age.share, income.share) == pytest.approx(np.array(effects) / sum(effects), abs=0.08)
    assert noise.share == 0
    assert "hardly follow" in noise.message


def test_a_category_that_grew_is_named(leaflet):
    (cause, *_) = leaflet.estimate(model, NEW.assign(city=NEW.city.mask(~SOME, "Lyon"))).causes
    assert (cause.name, cause.kind) == ("city", "population")
    assert "'Lyon' went from 3" in cause.message


def test_the_broken_column_that_matters_leads_a_larger_shift_of_population(leaflet):
    x = NEW.assign(age=NEW.age + 15, income=np.nan, noise=NEW.noise * 100)
    assert found(leaflet.estimate(model, x)) == [
        ("income", "blank"),
        ("age", "population"),
        ("noise", "units"),
    ]


def test_a_minor_column_matters_once_its_units_wreck_the_scores(leaflet):
    x = NEW.assign(visits=NEW.visits * 1000, age=NEW.age + 4)
    (first, *_) = leaflet.estimate(model, x).causes
    assert (first.name, first.broken) == ("visits", True)
    assert first.share > 0.5


def test_a_column_that_is_nearly_all_zeros_shows_its_units():
    rng = np.random.default_rng(0)
    x, new = (pd.DataFrame({"debt": rng.lognormal(size=3000) * (rng.random(3000) < 0.04)}) for _ in "ab")
    log = sg.Predictions(probabilities=np.tanh(x.debt + 0.1), inputs=x)
    summary = InputSummary.of(log, log.decisions, None, None, None, 0)
    sample = InputSample.of(
        summary, sg.Predictions(probabilities=np.tanh(new.debt * 100 + 0.1), inputs=new * 100)
    )
    assert [one.finding.kind for one in Suspects.of(summary, sample, None).ranked] == ["units"]


@pytest.mark.parametrize("rows", [30, 1500])
def test_unshifted_rows_get_a_cause_in_at_most_5_percent(log_leaflet, rows):
    contents = contents_of(log_leaflet)

    def has_cause(seed):
        new = logged(customers(seed, rows)[0])
        return bool(
            causes_of(ClassAssessment(contents, new), contents.inputs, InputSample.of(contents.inputs, new))
        )

    assert sum(map(has_cause, range(1, 41))) <= 2


def test_rows_that_come_in_groups_count_for_less():
    def patients(seed):
        x, y = customers(seed, 25)
        return x.loc[x.index.repeat(40)], y.repeat(40), np.arange(25).repeat(40)

    (x, y, groups), (new, _, _) = patients(0), patients(1)
    assert sg.fit_predictions(logged(x), y, budget=5).estimate_predictions(logged(new)).causes
    grouped = sg.fit_predictions(logged(x), y, groups=groups, budget=5)
    assert grouped.estimate_predictions(logged(new), groups=groups).causes == ()


def test_a_leaflet_without_the_summary_names_what_its_profiles_allow(leaflet):
    old = sg.Leaflet(contents_of(leaflet).model_copy(update={"inputs": None}))
    assert old.estimate(model, NEW).causes == ()
    for name, spoil, kind, _ in [FAULTS[place] for place in (0, 1, 3, 5, 7)]:
        result = old.estimate(model, NEW.assign(**{name: spoil(NEW[name])}, noise=NEW.noise + 1))
        assert found(result) == [(name, kind), ("noise", "population")]
        assert result.causes[0].share is None


def test_the_leaflet_keeps_no_value_of_a_single_row(tmp_path):
    x, y = customers(0, 300)
    x["name"] = ["Ada"] * 4 + ["common"] * 296
    sg.fit_predictions(logged(x), y, budget=5).save(tmp_path / "a.leaflet")
    inputs = contents_of(sg.load(tmp_path / "a.leaflet")).inputs
    assert inputs.columns["name"].categories == ("common",)
    assert not np.isin([*inputs.columns["income"].marks, *inputs.columns["income"].sizes], x.income).any()


def test_a_wide_table_is_sampled_and_its_broken_column_found():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 1000, 1000))
    new[:, [7, 500]] = 0
    logs = [sg.Predictions(logits=2 * one[:, 500], inputs=one) for one in (x, new)]
    summary = InputSummary.of(logs[0], logs[0].decisions, None, None, None, 0)
    sample = InputSample.of(summary, logs[1])
    assert (len(sample.numbers), len(summary.influences)) == (400, 40)
    assert [one.move.name for one in Suspects.of(summary, sample, None).ranked] == ["500", "7"]


def test_a_sample_is_the_same_for_any_batching(log_leaflet):
    summary, x = contents_of(log_leaflet).inputs, customers(2, 6000)[0]
    new, rows = logged(x.assign(city=x.city.str.upper())), np.arange(6000)
    first, second = (InputSample.of(summary, new.take(part), part) for part in np.split(rows, [1000]))
    assert first.joined(second).model_dump() == InputSample.of(summary, new).model_dump()
