"""Evidence that conflicts: each outlet's first screen gives one answer from all of it."""

import html
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.reporting import tracking
from tests.reporting.samples import PETS, audit_of, estimate_of, labels_at, leaflet_of, scored

FIXTURES, RELEASED = Path(__file__).parents[1] / "fixtures", Path(__file__).with_name("released")
SURE, TRUTH = scored(PETS, 600, 1)


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    """They take most of a report's time, and the tests of the page cover them."""

    class Blank(dict):
        def __missing__(self, _):
            return ""

    for module in ("document", "notebook"):
        monkeypatch.setattr(f"shiftgauge.reporting.{module}.figures_of", lambda *_: {})
        monkeypatch.setattr(
            f"shiftgauge.reporting.{module}.charts_view",
            lambda _: {"charts": Blank(), "keys": Blank(), "signals": []},
        )


def text_of(page, section="verdict"):
    found = re.search(f'<section id="{section}".*?</section>', page, re.DOTALL)[0]
    return html.unescape(re.sub(r"<[^>]*>", "", found)).replace("\xa0", " ")


def check(report, tone, *said, unsaid=(), alone=None):
    """`alone` is a result whose own notebook cell must agree."""
    tags = dict(tracking.tags_of(report._findings, report._view))
    pages = [report.html, report._repr_html_(), *([alone._repr_html_()] if alone else [])]
    assert tags["verdict"] == tone and all(f"sg-verdict sg-{tone}" in page for page in pages)
    card = report.markdown.split("### What it was tested on")[0]
    for screen in (*map(text_of, pages), card, " ".join(tags.values())):
        assert [words for words in said if words not in screen] == [], screen
        assert [words for words in unsaid if words in screen] == [], screen


def reported(**results):
    return sg.report(leaflet_of(), **results)


def watched(*windows, require=0.81, rows=1000):
    """Each window is (the true accuracy, how many rows are labelled, how its scores are shifted)."""
    monitor = sg.Monitor(leaflet_of(), require=require)
    for seed, (name, (accuracy, labelled, shift)) in enumerate(
        zip(["May", "June", "July"], windows, strict=False)
    ):
        predictions = scored(PETS, rows, 10 + seed, **shift)[0]
        numbers = monitor.add_predictions(predictions, batch_id=name).rows
        if labelled:
            monitor.label(labels_at(predictions, accuracy)[:labelled], rows=list(numbers[:labelled]))
    return monitor.history


def finished(audit, truth, labels=None):
    rows = audit.draw(labels or len(truth))
    audit.record(rows, truth[rows])
    return audit


@cache
def rival():
    noise = np.random.default_rng(2).normal(0, 6, (600, 2))
    return leaflet_of(PETS, 3, noise=1.8), sg.Predictions(logits=SURE.log_probabilities + noise, classes=PETS)


@cache
def timid():
    """The same decisions, with scores so unsure that the estimate falls."""
    return sg.Predictions(logits=SURE.log_probabilities / 20, classes=PETS)


def test_a_window_with_every_row_labelled_is_judged_by_its_exact_value():
    history = watched((0.79, 1000, {}))
    said = (
        "Do not deploy: the accuracy falls short of the required 81%.",
        "is 79.0%. That is exact, from 1,000 labels",
    )
    unsaid = "probably", "without labels"
    check(reported(history=history), "reject", *said, unsaid=unsaid, alone=history)
    check(reported(history=history, estimate=estimate_of(require=0.6)), "reject", *said)


def test_labels_that_raise_an_alarm_in_an_earlier_window_stand_until_later_ones_are_better():
    history = watched((0.6, 1000, {}), (0.92, 0, {}), require=0.1)
    figure = "The labels of 'May' raise an alarm: the accuracy is 60.0% of all 1,000 rows."
    check(
        reported(history=history),
        "partly",
        "Deploy with reservations",
        figure,
        "1,000 labels of earlier ones",
        alone=history,
    )
    unasked = watched((0.6, 1000, {}), (0.92, 3, {}), require=None)
    check(reported(history=unasked), "none", figure, alone=unasked)
    mended = watched((0.6, 1000, {}), (0.92, 1000, {}))
    check(reported(history=mended), "deploy", "Deploy: the accuracy reaches", unsaid=["60.0%"], alone=mended)


def test_a_segment_is_held_to_the_audits_requirement():
    south = np.arange(600) < 60
    logits = SURE.log_probabilities / np.where(south, 40, 1)[:, None]
    predictions = sg.Predictions(logits=logits, classes=PETS)
    estimate = leaflet_of().estimate_predictions(predictions, segments=np.where(south, "south", "north"))
    audit = finished(sg.Audit(predictions, require=0.9), TRUTH)
    assert estimate.segments[0].verdict is None and estimate.segments[0].high < 0.9 <= audit.low
    report = reported(estimate=estimate, audit=audit)
    check(report, "partly", "Deploy only in part", "in the segment 'south'")
    assert re.search(r"south.*do not deploy", text_of(report.html, "segments"))


def test_a_comparison_that_rejects_this_model_is_about_this_model():
    models = {"ours": (leaflet_of(), timid()), "theirs": (leaflet_of(PETS, 3), SURE)}
    comparison = sg.compare(models, require=0.99)
    report = reported(comparison=comparison)
    check(report, "reject", "Do not deploy", "as “ours”")
    assert (
        "ours (this model)" in text_of(report.html, "comparison") and "“ours”, this model" in report.markdown
    )

    comparison = sg.compare({"ours": (leaflet_of(), timid()), "theirs": rival()})
    estimate = estimate_of(require=estimate_of().low - 0.001)
    assert estimate.verdict == "deploy"
    report = reported(comparison=comparison, estimate=estimate)
    check(report, "partly", "Deploy with reservations", "The comparison rejects this model", "as “ours”")
    assert re.search(r"ours \(this model\).*do not deploy", text_of(report.html, "comparison"))


def test_a_comparison_that_does_not_show_which_model_is_this_one_gives_no_verdict():
    comparison = sg.compare({"a": (leaflet_of(), SURE), "b": (leaflet_of(), rival()[1])}, require=0.5)
    check(reported(comparison=comparison), "none", "does not show which of “a” and “b” is this model")


@pytest.mark.parametrize("order", [1, -1], ids=["first", "second"])
def test_a_paired_audit_names_its_models_and_states_a_loss(order):
    leaflets, logs = zip(*[(leaflet_of(), SURE), rival()][::order], strict=True)
    audit = sg.PairedAudit(*logs, names=("ours", "theirs")[::order], leaflets=leaflets)
    audit, loss = finished(audit, TRUTH, 60), "“theirs” lost the paired audit to “ours”."
    check(reported(audit=audit), "deploy", f"Deploy: {loss}")
    loser, log = rival()
    check(sg.report(loser, audit=audit), "reject", f"Do not deploy: {loss}", unsaid=["model A"])
    estimate = loser.estimate_predictions(log, require=0.1)
    check(sg.report(loser, audit=audit, estimate=estimate), "partly", "Deploy with reservations", loss)


def test_a_paired_audit_of_bare_logs_passes_neither_model():
    audit = finished(sg.PairedAudit(SURE, rival()[1]), TRUTH, 60)
    loss = "“model B” lost the paired audit to “model A”."
    check(reported(audit=audit), "none", loss, "cannot be tied to this model")
    check(reported(audit=audit, estimate=estimate_of(require=0.6)), "partly", "Either may be this model")


def test_another_models_audit_is_refused_and_one_that_cannot_be_checked_gets_a_caution():
    with pytest.raises(sg.InputError, match="another model"):
        sg.report(rival()[0], audit=audit_of(leaflet=leaflet_of(), require=0.6))
    caution = "cannot be tied to this model"
    check(reported(audit=audit_of(leaflet=leaflet_of(), require=0.6)), "deploy", unsaid=[caution])
    check(reported(audit=audit_of(require=0.6)), "deploy", caution)


@pytest.mark.parametrize("labels", [0, 5])
def test_a_rejection_stands_beside_an_audit_that_has_hardly_begun(labels):
    estimate, audit = leaflet_of().estimate_predictions(timid(), require=0.9), sg.Audit(timid())
    if labels:
        finished(audit, TRUTH, labels)
    check(
        reported(estimate=estimate, audit=audit), "reject", "Do not deploy: the accuracy probably falls short"
    )


@pytest.mark.parametrize(
    ("accuracy", "tone", "title"), [(0.9, "partly", "reaches"), (0.6, "reject", "falls short of")]
)
def test_an_audit_of_its_rows_answers_an_alarm(accuracy, tone, title):
    history, again = watched((0.9, 0, {"separation": 0.5})), "audit the latest rows"
    assert history.alarming
    predictions = scored(PETS, 1000, 10, separation=0.5)[0]
    audit = finished(sg.Audit(predictions), labels_at(predictions, accuracy), 300)
    report = reported(history=history, audit=audit)
    check(report, tone, f"the accuracy {title} the required 81%.", "Alarm in May")
    assert again not in report.markdown


def test_an_audit_of_other_rows_does_not_answer_an_alarm():
    report = reported(history=watched((0.9, 0, {"separation": 0.5}), require=0.6), audit=audit_of())
    check(report, "alarm", "Alarm in the latest window", "not about the same data")
    assert "audit the latest rows" in report.markdown


def test_a_few_labels_of_a_window_come_with_their_count_and_an_interval():
    history = watched((1.0, 3, {}), rows=800, require=0.5)
    check(reported(history=history), "deploy", "made with 3 labels", alone=history)
    report, figure = reported(history=history), r"100\.0% of 3 labels \([2-5]\d\.\d% to 100\.0%\)"
    for text in (text_of(report.html, "history"), text_of(history._repr_html_(), "history"), report.markdown):
        assert re.search(figure, text)


def test_the_strictest_requirement_holds_for_every_result():
    history = watched((0.92, 0, {}), require=0.999)
    report = reported(estimate=estimate_of(require=0.6), history=history)
    check(report, "reject", "the required 99.9%", "different requirements, 60% and 99.9%")


def test_a_requirement_that_nothing_answers_is_a_reservation():
    audit = audit_of(metric="recall:dog", require=0.5)
    report = reported(audit=audit, history=watched())
    check(report, "partly", "Nothing here shows whether it meets the requirement of 81% for the accuracy")


def test_the_results_that_the_release_wrote_are_read():
    results = {name: RELEASED / f"{name}.json" for name in ("estimate", "comparison")}
    report = sg.report(FIXTURES / "monitor-format-1.leaflet", **results)
    check(report, "deploy", "estimated at 93.2%, and is probably between 88.8% and 97.3%", "without labels")
    assert "“ours”, this model" in report.markdown and "north" in text_of(report.html, "segments")
    history = sg.report(FIXTURES / "monitor-format-1.leaflet", history=FIXTURES / "monitor-format-1.monitor")
    assert "the monitor's window" in history.markdown


def test_an_estimate_shows_its_labels_and_an_exact_value_as_exact():
    some = estimate_of(labels=dict(enumerate(TRUTH[:25])), require=0.6)
    check(reported(estimate=some), "deploy", "empirical 90% interval, made with 25 labels", alone=some)
    whole = estimate_of(labels=labels_at(SURE, 0.79), require=0.81, segments=["north", "south"] * 300)
    comparison = sg.compare({"ours": (leaflet_of(), SURE), "theirs": rival()}, labels=labels_at(SURE, 0.79))
    check(reported(estimate=whole), "reject", "is 79.0%. That is exact, from 600 labels", alone=whole)
    report = reported(estimate=whole, comparison=comparison)
    for text in (report.html, report.markdown):
        assert not re.search("empirical|without labels|probably", text, re.IGNORECASE)


def test_an_audit_gives_its_best_guess_and_the_page_owns_to_its_labels():
    audit = audit_of(require=0.6)
    report = reported(estimate=estimate_of(require=0.6), audit=audit)
    check(report, "deploy", f"from 80 labels. The best guess is {audit.estimate:.1%}.")
    assert "Whether the new rows' labels are right" in report.markdown
    assert "Only labels show" not in report.markdown and "Only labels show" in reported().markdown


def test_an_estimate_that_took_its_verdict_from_an_audit_keeps_it_in_the_report():
    audit = finished(sg.Audit(SURE, require=0.8), labels_at(SURE, 0.5), 60)
    estimate = estimate_of(audit=audit, require=0.8)
    assert (estimate.verdict, estimate.basis) == ("reject", "guaranteed")
    check(reported(estimate=estimate), "reject", "the accuracy falls short", "guaranteed", alone=estimate)
