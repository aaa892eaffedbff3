"""The report in a real browser."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

import shiftgauge as sg
from shiftgauge.reporting.notebook import html_of
from tests.reporting.samples import AWKWARD, HUNDRED, estimate_of, everything, leaflet_of, monitor_of, scored
from tests.simulation import stripes

# Texts of one chart that leave it or overlap, boxes whose content is wider than they are, and broken words.
MISPLACED = """() => {
  const found = [], apart = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) < 1.5
    || Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) < 2.5;
  for (const chart of document.querySelectorAll("svg")) {
    const frame = chart.getBoundingClientRect();
    const texts = [...chart.querySelectorAll("text")].map((text) => [text, text.getBoundingClientRect()]);
    const level = texts.filter(([text]) => Math.abs(text.getCTM().a * text.getCTM().b) < 1e-6);
    for (const [text, box] of texts) {
      const out = [frame.left - box.left, box.right - frame.right];
      out.push(frame.top - box.top, box.bottom - frame.bottom);
      if (Math.max(...out) > 2) found.push(`outside: ${text.textContent}`);
    }
    level.forEach(([text, box], place) => level.slice(0, place).forEach(([other, its]) => {
      if (!apart(box, its)) found.push(`overlap: ${text.textContent} and ${other.textContent}`);
    }));
  }
  for (const box of document.querySelectorAll("section, .sg-pair > *, td, th, p, li, h1")) {
    if (box.scrollWidth > box.clientWidth + 2) found.push(`wide: ${box.textContent.slice(0, 60)}`);
  }
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; (node = walker.nextNode()); ) {
    for (const word of node.data.matchAll(/(?<!\\S)[a-z]{2,18}(?=[.,:;]?(\\s|$))/gi)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1 && !node.parentElement.closest("svg")) found.push(`broken: ${word[0]}`);
    }
  }
  return found;
}"""


@pytest.fixture(scope="module", params=[AWKWARD[:2], HUNDRED], ids=["2 classes", "100 classes"])
def page(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    sg.report(leaflet_of(request.param), **everything(request.param)).save(path)
    return path


def test_the_page_is_whole_offline_and_keeps_names_as_text(page, open_tab):
    tab = open_tab(page.as_uri())
    sections = tab.page.eval_on_selector_all("section[id]", "all => all.map((section) => section.id)")
    assert " ".join(sections).replace(" tradeoff", "") == (
        "verdict leaflet segments comparison history advice shifts signals confidence classes examples record"
    )
    assert tab.page.title() == AWKWARD[0] and tab.page.locator("script, a").count() == 0
    assert tab.page.locator("#examples td[dir]").all_inner_texts() == list(AWKWARD)
    assert AWKWARD[1] in tab.page.locator("#history dd").all_text_contents()
    assert AWKWARD[1] in tab.page.inner_text("#leaflet")
    assert "The error here is 100% less the accuracy." in tab.page.inner_text("#shifts")
    assert tab.requests_outside(page.as_uri()) == [] and tab.errors == []


def test_nothing_overlaps_or_is_cut_off_on_a_desk_a_phone_or_paper(page, open_tab):
    tab = open_tab(page.as_uri())
    tab.page.click("summary")
    for media, width in [("screen", 1100), ("screen", 360), ("print", 690)]:
        tab.page.emulate_media(media=media)
        tab.page.set_viewport_size({"width": width, "height": 900})
        assert tab.page.evaluate(MISPLACED) == [] and not tab.scrolls_sideways()
    assert tab.page.is_visible("text=Signature")


def test_long_names_stay_whole_and_a_charts_numbers_have_a_key(open_tab, monkeypatch):
    monkeypatch.setattr("shiftgauge.reporting.charts.signals.signal_charts", lambda *_: {})
    classes = HUNDRED[-3:]
    report, tab = sg.report(leaflet_of(classes)), open_tab("about:blank")
    tab.page.set_content(report.html)
    section = tab.page.locator("#classes")
    assert set(section.locator("td:not(.sg-n)").all_inner_texts()) == set(classes)
    key = zip(*(section.locator(part).all_inner_texts() for part in ("dt", "dd")), strict=True)
    assert dict(key) == {"#1": classes[0], "#2": classes[1], "#3": classes[2]}
    assert section.locator("svg text").all_text_contents().count("#3") == 3 and "…" not in report.html
    assert f"#3 {classes[2]}" in " ".join(report.figures["confusion"].texts[0].get_text().split())


def test_the_shares_chart_tells_what_rows_are_from_what_the_model_answers(monkeypatch):
    monkeypatch.setattr("shiftgauge.reporting.charts.signals.signal_charts", lambda *_: {})
    classes = ("ant", "moth", "zebra")
    logits = scored(classes, 600, 1)[0].log_probabilities - [0, 0, 30]
    estimate = leaflet_of(classes).estimate_predictions(sg.Predictions(logits=logits, classes=classes))
    assert any("never answers 'zebra'" in notice.message for notice in estimate.warnings)
    [dots] = sg.report(leaflet_of(classes), estimate=estimate).figures["class_shares"].axes[0].lines
    assert dots.get_xdata() == pytest.approx(np.bincount(logits.argmax(1), minlength=3) / 600, abs=0.005)


def test_each_chart_is_a_figure_that_draws_names_as_text_under_any_settings():
    with matplotlib.rc_context({"text.parse_math": True, "svg.fonttype": "none", "font.size": 20}):
        figures = sg.report(leaflet_of(AWKWARD[:2]), estimate=estimate_of(AWKWARD[:2])).figures
        assert matplotlib.rcParams["font.size"] == 20
        for name in ("class_shares", "confusion"):
            figures[name].savefig(file := io.StringIO(), format="svg")
            assert f"{AWKWARD[1]}</text>" in file.getvalue()
    assert figures.keys() >= {"verdict", "severity", "signal_atc", "entropy", "reliability"}


def test_a_notebook_shows_each_result_without_restyling_itself(open_tab):
    results = everything(AWKWARD[:2])
    shown = [results["estimate"], results["comparison"], results["history"].history]
    cells = [result._repr_html_() for result in [*shown, monitor_of(names=()).history]]
    cells += [
        html_of(leaflet_of(AWKWARD[:2])),
        sg.report(leaflet_of(AWKWARD[:2]), audit=results["audit"])._repr_html_(),
    ]
    tab = open_tab("about:blank")
    tab.page.set_content("<h1>Notebook</h1>" + "".join(cells))
    assert tab.page.evaluate("getComputedStyle(document.querySelector('h1')).display") == "block"
    for section in ("verdict", "segments", "comparison", "history", "leaflet"):
        assert tab.page.locator(f"#{section}").first.is_visible()
    assert "a guaranteed 90% interval" in tab.page.locator("#verdict").last.inner_text()
    assert tab.page.locator("script").count() == 0 and tab.requests == [] and tab.errors == []


@pytest.mark.parametrize(
    ("rows", "selector", "count"),
    [
        (stripes(np.random.default_rng(0), 30)[0], "img", 12),
        (pd.DataFrame({"<b>dose</b>": [1.5, None], "note": AWKWARD[:2]}), "th:text-is('<b>dose</b>')", 2),
        (np.random.default_rng(0).random((9, 2, 50)), "svg", 1),
    ],
    ids=["images", "table", "signals"],
)
def test_example_rows_are_shown_on_request(rows, selector, count, open_tab, monkeypatch):
    monkeypatch.setattr("shiftgauge.reporting.view.svg", lambda _: Markup("<svg></svg>"))  # For speed.
    monkeypatch.setattr("shiftgauge.reporting.charts.signals.signal_charts", lambda *_: {})
    tab = open_tab("about:blank", width=360)
    tab.page.set_content(sg.report(leaflet_of(), examples=rows).html)
    assert tab.page.locator("#examples").locator(selector).count() == count
    assert tab.page.evaluate(MISPLACED) == [] and tab.errors == []
