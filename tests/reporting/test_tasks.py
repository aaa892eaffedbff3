"""Reports on regressions, taggers, bare answers, other thresholds and teams."""

import html
import re
from functools import cache

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.reporting import tracking
from shiftgauge.reporting.charts.thresholds import tradeoff_charts
from shiftgauge.tasks import task_named
from tests.reporting.samples import (
    PETS,
    TAGS,
    audit_of,
    estimate_of,
    houses,
    leaflet_of,
    price_leaflet,
    price_of,
    scored,
    tag_leaflet,
    tagged,
)
from tests.reporting.test_page import MISPLACED

PARTS = np.resize(["north", "south"], 300)


@pytest.fixture(autouse=True)
def few_charts(monkeypatch):
    monkeypatch.setattr("shiftgauge.reporting.charts.signals.signal_charts", lambda *_: {})


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def rows_of(tab, section):
    return [" ".join(row.split()) for row in tab.page.locator(f"#{section} tbody tr").all_inner_texts()]


def opened(report, open_tab):
    """Nothing may be out of place on a phone or on paper."""
    tab = open_tab("about:blank")
    tab.page.set_content(report.html)
    for media, width in [("screen", 360), ("print", 690)]:
        tab.page.emulate_media(media=media)
        tab.page.set_viewport_size({"width": width, "height": 900})
        assert tab.page.evaluate(MISPLACED) == [] and not tab.scrolls_sideways()
    return tab


@cache
def price_estimate(metric="mae", require=None):
    x, y = houses(300, 1, larger=1.5)
    labels = dict(enumerate(y[:40]))
    return price_leaflet().estimate(
        price_of, x, labels=labels, metric=metric, require=require, segments=PARTS
    )


@pytest.mark.parametrize(
    ("metric", "require", "title"),
    [
        ("mae", 10_000, "Do not deploy: the mean absolute error probably exceeds the limit of 10,000."),
        ("bias", 40_000, "Deploy: the bias probably stays within the limit of ±40,000."),
        ("r2", 0.3, "Deploy: the R² probably reaches the required 0.3."),
        ("within:10%", 0.95, "Do not deploy: the share within 10% probably falls short of the required 95%."),
    ],
)
def test_each_metric_of_a_regression_has_its_own_units_and_direction(metric, require, title):
    assert (
        f"**{title}**"
        in sg.report(price_leaflet(), estimate=price_estimate(metric, require).to_dict()).markdown
    )


def test_a_regression_breaks_where_its_error_grows():
    report = sg.report(price_leaflet(), estimate=price_estimate(), baseline=price_leaflet())
    table, clean = report._view["table"], price_leaflet().source_value
    assert min(one.value for one in table.breaking) > 1.5 * clean > 1.1 * clean
    assert max(one.value for one in table.holding) <= 1.1 * clean
    assert table.worst[0].value == table.worst_error > table.mean_error > clean
    numbers = dict(tracking.numbers_of(report._findings, report._view))
    assert numbers["estimate.mae"] == price_estimate().value and numbers["stress.relative_error"] == 1


def test_a_result_of_another_task_is_refused():
    for name, result in [("estimate", price_estimate()), ("baseline", tag_leaflet())]:
        with pytest.raises(sg.InputError, match=f"Expected the {name} to be for classification"):
            sg.report(leaflet_of(), **{name: result})


def test_bare_answers_have_no_confidence_to_report():
    predictions, truth = scored(PETS, 300, 0)
    answers = sg.Predictions(decisions=np.array(PETS)[predictions.decisions], classes=PETS)
    leaflet = sg.fit_predictions(answers, truth, budget=5)
    report = sg.report(leaflet, estimate=leaflet.estimate_predictions(answers))
    assert "bare answers" in report.markdown and "Brier" not in report.markdown
    assert " ".join(re.findall(r'<section id="(\w+)"', report.html)) == "verdict leaflet classes record"


def test_the_tradeoff_is_a_table_and_a_chart_and_the_verdict_names_its_threshold(open_tab):
    estimate = estimate_of(threshold=0.2, costs=[[0, 1500], [20_000, 0]], require=0.6)
    report = sg.report(leaflet_of(), estimate=estimate)
    rows = rows_of(opened(report, open_tab), "tradeoff")
    assert [float(row.split()[0]) for row in rows] == [row.threshold for row in estimate.tradeoff]
    [current] = [row for row in rows if "as scored" in row]
    recall = estimate.metrics["recall"]
    assert (
        current.startswith("0.2 ")
        and f"{recall.value:.0%} {recall.low * 100:.0f}–{recall.high:.0%}" in current
    )
    drawn = tradeoff_charts(estimate, report._findings.tradeoff)
    assert list(next(drawn)[1].axes[0].lines[1].get_ydata()) == [
        row.recall.value for row in estimate.tradeoff
    ]
    assert "Deploy it on data like this, flagging “dog” from a probability of 0.2," in report.markdown
    assert "| 0.2, as scored |" in report.markdown
    with pytest.raises(sg.InputError, match="cannot share a verdict"):
        sg.report(leaflet_of(), estimate=estimate, audit=audit_of())


def test_the_report_says_who_labelled_and_how_well_they_agree():
    predictions, truth = scored(PETS, 600, 1)
    audit = sg.Audit(predictions)
    rows = audit.draw(20, labeller="Ana")
    audit.record(rows, truth[rows], labeller="Ana")
    assert "No row has labels from two people" in sg.report(leaflet_of(), audit=audit).markdown
    audit.record(
        rows[:4], [*truth[rows[:3]], "dog" if truth[rows[3]] == "cat" else "cat"], labeller="<b>Bo</b>"
    )
    report = sg.report(leaflet_of(), audit=audit)
    agreed = "They agree on 3 of the 4 rows labelled twice, or 75%. 1 conflict is not yet settled."
    assert agreed in report.markdown and f"<b>Bo</b> 4 Ana 20 {agreed}" in words_of(report.html)


def audited(predictions, truth, leaflet, labels=60, **options):
    audit = sg.Audit(predictions, leaflet=leaflet, **options)
    rows = audit.draw(labels)
    audit.record(rows, truth[rows] if isinstance(truth, np.ndarray) else truth.iloc[rows])
    return audit


def all_about_prices():
    x, y = houses(300, 1, larger=1.5)
    logged, monitor = sg.Predictions(values=price_of(x)), sg.Monitor(price_leaflet(), require=45_000)
    for name, seed, larger in [("May", 2, 1), ("June", 3, 1.5)]:
        monitor.add(price_of, houses(300, seed, larger)[0], batch_id=name)
    source, truth = houses(300, 0)
    dearer = sg.fit_predictions(sg.Predictions(values=1.2 * price_of(source)), truth)
    rival = dearer, sg.Predictions(values=1.2 * price_of(x))
    return price_leaflet(), {
        "comparison": sg.compare({"ours": (price_leaflet(), logged), "theirs": rival}),
        "estimate": price_estimate("bias", 40_000),
        "audit": audited(logged, y, price_leaflet(), metric="mae", cap=100_000),
        "history": monitor.history,
    }


def all_about_tags():
    (logged, y), monitor = tagged(300, 1, noise=1.5), sg.Monitor(tag_leaflet(), metric="hamming_loss")
    monitor.add_predictions(logged, batch_id="May")
    estimate = tag_leaflet().estimate_predictions(
        logged, metric=f"recall:{TAGS[2]}", require=0.6, segments=PARTS
    )
    audit = audited(logged, y, tag_leaflet(), require=0.5)
    comparison = sg.compare(
        {"ours": (tag_leaflet(), logged), "theirs": (tag_leaflet(), tagged(300, 1, 2)[0])}
    )
    return tag_leaflet(), {
        "comparison": comparison,
        "estimate": estimate,
        "audit": audit,
        "history": monitor.history,
    }


@pytest.mark.parametrize(("made", "own"), [(all_about_prices, "errors"), (all_about_tags, "tags")])
def test_every_kind_of_evidence_is_shown_in_the_tasks_own_words(made, own, open_tab):
    leaflet, results = made()
    report = sg.report(leaflet, **results)
    tab = opened(report, open_tab)
    assert all(tab.page.is_visible(f"#{name}") for name in (own, "segments", "comparison", "history"))
    best = results["comparison"].ranking[0]
    shown = task_named(leaflet.task).headline.shown(best.value)
    assert shown in rows_of(tab, "comparison")[0] and f"| {shown} (" in report.markdown
    cells = [one._repr_html_() for one in (leaflet, *results.values()) if hasattr(one, "_repr_html_")]
    tags = " ".join(map(" ".join, tracking.tags_of(report._findings, report._view)))
    for text in (*map(words_of, [report.html, *cells]), report.markdown, tags):
        assert re.findall(r".{0,40}(?:accura|class).{0,40}", text, re.IGNORECASE) == []
    if own == "tags":
        (logged, truth), new = tagged(500, 0), results["estimate"].metrics["precision:sport"].value
        precision = truth["sport"][logged.decisions[:, 0]].mean()
        assert rows_of(tab, "tags")[1].startswith(
            f"sport ({truth['sport'].sum()}) {precision:.0%} → {new:.0%}"
        )


def test_a_capped_audit_can_reject_the_error_itself_and_never_passes_it():
    x, y = houses(300, 1, larger=1.5)
    logged = sg.Predictions(values=price_of(x))
    bad = audited(logged, y + 200_000, price_leaflet(), metric="mae", cap=150_000)
    report = sg.report(price_leaflet(), estimate=price_estimate("mae", 80_000), audit=bad)
    assert "**Do not deploy: the mean absolute error exceeds the limit of 80,000.**" in report.markdown
    assert "the mean absolute error is at least " in report.markdown and "Audit: at least " in report.html
    low_cap = audited(logged, y, price_leaflet(), metric="mae", cap=5_000)
    assert "Do not deploy" in repr(
        sg.report(price_leaflet(), estimate=price_estimate("mae", 10_000), audit=low_cap)
    )


def test_a_monitors_metric_that_has_lost_its_value_gives_no_pass():
    monitor = sg.Monitor(leaflet_of(), metric="precision:dog", require=0.5)
    monitor.add_predictions(scored(PETS, 300, 1)[0], batch_id="May")
    monitor.add_predictions(
        sg.Predictions(probabilities=np.linspace(0.01, 0.2, 300), classes=PETS), batch_id="June"
    )
    title = repr(sg.report(leaflet_of(), history=monitor))
    assert "Cannot tell yet: the precision for “dog” has no value on these rows." in title
