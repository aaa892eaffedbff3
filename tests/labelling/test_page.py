"""Labelling in a real browser."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shiftgauge as sg
from shiftgauge.audit.inputs.showing import origin_for
from tests.browser import Tab
from tests.reporting.samples import AWKWARD, HUNDRED
from tests.simulation import stripes


@contextmanager
def command(path):
    arguments = [sys.executable, "-m", "shiftgauge", "label", path]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on its deafness to Ctrl+C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def ready(tab):
    tab.page.wait_for_selector("main[aria-busy=false]")
    return tab


def press(tab, *keys):
    for key in keys:
        tab.page.keyboard.press(key)
    ready(tab)


def hold_requests(tab, path):
    """Delays them until the returned function is called. Playwright's own routes may miss the first."""
    tab.page.evaluate(
        """(path) => {
            const send = fetch, held = new Promise((resume) => (window.release = resume));
            window.fetch = async (to, how) => {
                if (to.startsWith(path)) await held;
                return send(to, how);
            };
        }""",
        path,
    )
    return lambda: tab.page.evaluate("release()")


def row_of(tab):
    return int(tab.page.inner_text("#row").split()[1])


def label_truly(tab):
    row = int(tab.page.inner_text("#item").split()[1])
    press(tab, "1" if row % 10 else "2")
    return {row: "cat" if row % 10 else "dog"}


def check_quiet(tab, address):
    assert tab.requests_outside(address.partition("?")[0]) == [] and tab.errors == []


@pytest.mark.skipif(sys.platform == "win32", reason="it sends Ctrl+C as a signal")
def test_an_audit_is_labelled_to_its_verdict_by_keyboard_through_a_kill(start, open_tab):
    path, given = start(require=0.4), {}
    with sg.Audit.editing(path) as audit:
        audit.origin = origin_for(audit, path.with_name("rows.csv"), ())
    with command(path) as (process, first_address):
        tab = ready(open_tab(first_address))
        for _ in range(2):
            given |= label_truly(tab)
        check_quiet(tab, first_address)
        waiting, wide = row_of(tab), tab.page.locator("#bar").bounding_box()["width"]
        process.kill()
        process.wait()
        press(tab, "1")
        assert "may not have been saved" in tab.page.inner_text("#problem") and row_of(tab) == waiting
    assert sg.Audit.load(path).labels == given

    with command(path) as (process, address):
        tab = ready(open_tab(address))
        assert row_of(tab) == waiting and address.split("=")[1] != first_address.split("=")[1]
        while not tab.page.is_visible("#ending"):
            given |= label_truly(tab)
        assert "You can stop. The verdict is: deploy." in tab.page.inner_text("#ending")
        assert tab.page.locator("#bar").bounding_box()["width"] < wide
        press(tab, "2")
        check_quiet(tab, address)
        process.send_signal(signal.SIGINT)
        assert "Verdict: deploy" in process.communicate(timeout=60)[0] and process.returncode == 0
    audit = sg.Audit.load(path)
    assert audit.labels == given and not len(audit.pending) and len(given) < 20
    assert f"between {np.floor(round(audit.low * 1000, 6)) / 10}% and" in tab.page.inner_text("#interval")


def named(tab, name):
    ready(tab).page.fill("#name", name)
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_selector("#ask-name", state="hidden")
    return ready(tab)


def test_two_people_disagree_and_settle_it_through_a_kill(start, serve, open_tab):
    path = start(twice=0.5)
    with sg.Audit.editing(path) as audit:
        audit.origin = origin_for(audit, path.with_name("rows.csv"), ())
    with command(path) as (process, old):
        ana, ben = ready(open_tab(old)), ready(open_tab(old, width=360))
        assert not ana.page.is_visible("#item")
        disputed = row_of(named(ana, "Ana"))
        assert row_of(named(ben, "<b>Ben")) == disputed
        press(ana, "1")
        own = row_of(ana)
        assert "cat" not in ben.page.inner_text("#progress")
        press(ben, "2")
        assert row_of(ben) not in (own, disputed) and "1 to settle" in ben.page.inner_text("#team")
        press(ana, "1")
        process.kill()
        process.wait()
        press(ben, "1")
        assert "may not have been saved" in ben.page.inner_text("#problem")
    said = [(disputed, "cat", "Ana"), (disputed, "dog", "<b>Ben"), (own, "cat", "Ana")]
    assert [tuple(entry.values())[:3] for entry in sg.Audit.load(path).entries] == said

    address = serve(path, "rows.csv", port=int(re.search(r":(\d+)/", old)[1]))
    press(ben, "1")
    assert "from before a restart. Open the new address" in ben.page.inner_text("#problem")
    waiting, ana, ben = row_of(ben), named(open_tab(address), "ana"), named(open_tab(address), "<b>Ben")
    assert row_of(ben) == waiting
    press(ana, "ArrowLeft")
    assert row_of(ana) == own and not sg.Audit.load(path).labels
    ana.page.click("#none")
    ben.page.click("#settle")
    assert ready(ben).page.locator("#said button").all_text_contents() == [
        "Ana said “cat”",
        "<b>Ben said “dog”",
    ]
    ben.page.click("#said button >> nth=0")
    assert row_of(ready(ben)) == waiting and not ben.page.is_visible("#settle")
    ready(ana)
    audit = sg.Audit.load(path)
    assert audit.labels == {disputed: "cat", own: "None of these (another class)"} and not len(
        audit.conflicts
    )
    press(ben, "ArrowLeft")
    assert ben.page.is_visible("#disputed") and sg.Audit.load(path).conflicts.tolist() == [disputed]
    check_quiet(ana, address)
    check_quiet(ben, address)


@pytest.mark.parametrize("width", [1100, 360])
def test_the_controls_stay_in_view_of_a_long_row(start, serve, open_tab, width):
    path = start(HUNDRED, rows=5)
    table = {"prompt": ["Why is the sky blue? " * 20] * 5} | {f"sensor {place}": 0.5 for place in range(128)}
    pd.DataFrame(table).to_csv("wide.csv", index=False)
    page = ready(open_tab(serve(path, "wide.csv"), width=width)).page
    for scrolled in (0, 600):
        page.evaluate(f"scrollTo(0, {scrolled})")
        boxes = [page.locator(each).bounding_box() for each in ("#search", "#choice-0", "#none", "#skip")]
        assert all(0 <= box["y"] <= 900 - box["height"] for box in boxes)
    prompt, item = (page.locator(each).first.bounding_box()["width"] for each in ("#item td", "#item"))
    assert prompt > 0.85 * item


def test_two_tabs_do_not_overwrite_each_other(start, serve, open_tab):
    address = serve(path := start(), "rows.csv")
    one, two = ready(open_tab(address)), ready(open_tab(address))
    first = row_of(one)
    press(one, "1")
    press(two, "2")
    assert "That label stands" in two.page.inner_text("#problem") and two.page.is_disabled("#undo")
    second = row_of(two)
    press(two, "2")
    press(one, "ArrowLeft")
    assert row_of(one) == first and sg.Audit.load(path).labels == {second: "dog"}
    press(one, "1")
    audit = sg.Audit.load(path)
    assert audit.labels == {first: "cat", second: "dog"} and not audit.warnings
    check_quiet(one, address)
    check_quiet(two, address)


def test_skip_undo_a_held_key_and_going_on_after_the_verdict(start, serve, open_tab):
    address = serve(path := start(rows=6, require=0.3), "rows.csv")
    tab = ready(open_tab(address))
    skipped = row_of(tab)
    press(tab, "7", "ArrowRight")
    labelled = row_of(tab)
    for _ in range(3):
        tab.page.keyboard.down("2")
        ready(tab)
    tab.page.keyboard.up("2")
    audit = sg.Audit.load(path)
    assert audit.labels == {labelled: "dog"} and audit.skipped.tolist() == [skipped]
    tab.page.reload()
    press(ready(tab), "ArrowLeft")
    assert row_of(tab) == labelled and not sg.Audit.load(path).labels
    tab.page.click("#revisit")
    assert row_of(ready(tab)) == skipped
    press(tab, "1")
    press(tab, "1")
    assert tab.page.is_visible("#ending") and not tab.page.is_visible("#item")
    tab.page.click("#go-on")
    press(ready(tab), "1")
    assert len(sg.Audit.load(path).labels) == 3
    check_quiet(tab, address)


def test_a_hundred_awkward_classes_are_searched_and_stay_text(start, serve, open_tab):
    path = start(HUNDRED)
    pd.DataFrame({"text": [" ".join(AWKWARD)] * 300}).to_parquet("rows.parquet")
    address = serve(path, "rows.parquet")
    tab = ready(open_tab(address, width=360))
    assert tab.page.inner_text("#item") == " ".join(AWKWARD) and not tab.scrolls_sideways()
    assert tab.page.locator("[role=option]").all_text_contents() == list(HUNDRED)
    for typed, keys in [("<SCR", []), ("rt 9", ["ArrowDown"]), ("fox", ["Enter", "ArrowDown"])]:
        tab.page.keyboard.type(typed)
        press(tab, *keys, "Enter")
    assert list(sg.Audit.load(path).labels.values()) == [AWKWARD[0], HUNDRED[-4], "fox"]
    assert "no class 'fox'" in tab.page.inner_text("#warnings")
    check_quiet(tab, address)


def test_images_tables_and_signals_are_shown_at_phone_width(start, serve, open_tab):
    path, rng = start(rows=20), np.random.default_rng(0)
    np.save("images.npy", stripes(rng, 20)[0])
    np.save("signals.npy", rng.random((20, 3, 128)))
    pd.DataFrame({"<b>dose</b>": ["007"] * 20, "note": AWKWARD[0] * 9}).to_csv("table.csv", index=False)
    shown = {"images.npy": ("img", 1), "signals.npy": ("polyline", 3), "table.csv": ("td:text-is('007')", 1)}
    for data, (selector, count) in shown.items():
        tab = ready(open_tab(address := serve(path, data), width=360))
        assert tab.page.locator("#item").locator(selector).count() == count and not tab.scrolls_sideways()
        check_quiet(tab, address)
    assert tab.page.inner_text("#item th") == "<b>dose</b>"


def answers(path):
    audit = sg.Audit.load(path)
    return [*audit.labels.values(), *["(skip)"] * len(audit.skipped)]


def search(tab, text, *keys):
    tab.page.keyboard.press("/")
    tab.page.keyboard.type(text)
    press(tab, *keys, "Enter")


def stamp_clicks(tab):
    """Each click comes `window.gap` ms after the last one, however slow the machine is."""
    tab.page.evaluate(
        """() => addEventListener("click", (event) => {
            Object.defineProperty(event, "timeStamp", {value: window.now = (window.now ?? 0) + window.gap});
        }, true)"""
    )


@pytest.mark.parametrize("touch", [False, True])
def test_a_double_click_or_tap_gives_one_answer(start, serve, chromium, touch):
    address = serve(path := start(), "rows.csv")
    with chromium.new_context(has_touch=touch, viewport={"width": 1100, "height": 900}) as context:
        tab = Tab(context.new_page())
        tab.page.goto(address)
        stamp_clicks(ready(tab))

        def hit(selector, gap, count=1):
            box = tab.page.locator(selector).bounding_box()
            tab.page.evaluate(f"window.gap = {gap}")
            if touch:
                tab.page.touchscreen.tap(box["x"] + 20 + 4 * count, box["y"] + 15)
            else:
                tab.page.mouse.move(box["x"] + 20, box["y"] + 15)
                tab.page.mouse.down(click_count=count)
                tab.page.mouse.up(click_count=count)
            ready(tab)

        for selector, expected in [
            ("#choice-1", ["dog"]),
            ("#choice-0", ["dog", "cat"]),
            ("#skip", ["dog", "cat", "(skip)"]),
            ("#undo", ["dog", "cat"]),
        ]:
            hit(selector, 900)
            # A mouse's owner may have set a slow double click, which the browser then counts.
            hit(selector, 250 if touch else 700, count=2)
            press(tab, "Enter")
            assert answers(path) == expected
        hit("#choice-0", 900)
        if not touch:
            hit("#choice-0", 900)
        assert answers(path) == ["dog", *["cat"] * (2 if touch else 3)]
        check_quiet(tab, address)


@pytest.mark.parametrize(
    ("classes", "texts"),
    [
        ([f"kind {letter}" for letter in "abcdefgh"], ["7", "0"]),
        (["0", "1"], ["true", "1.0"]),
        (["not spam", "spam"], ["ham", "yes", "1"]),
    ],
)
def test_none_of_these_is_never_a_real_class(start, serve, open_tab, classes, texts):
    tab = ready(open_tab(serve(path := start(classes, rows=len(texts)), "rows.csv")))
    for text in texts:
        search(tab, text, "ArrowDown", "ArrowDown")
    audit = sg.Audit.load(path)
    assert [label.split()[0] for label in audit.labels.values()] == texts
    assert audit.high == 0 and not set(audit.labels.values()) & set(classes)
    press(tab, "ArrowLeft")
    assert len(answers(path)) == len(texts) - 1


def test_a_class_that_is_a_number_is_typed_as_it_is_written(start, serve, open_tab):
    tab = ready(open_tab(serve(path := start(["120", "30", "50", "5", "-5"]), "rows.csv")))
    for text in ("50", "120", "5", "-5", "30.0", "20"):
        tab.page.keyboard.type(text)
        press(tab, "Enter")
    assert answers(path) == ["50", "120", "5", "-5", "30"]


def test_a_search_overlooks_separators_but_prefers_the_spelling_typed(start, serve, open_tab):
    classes = ["top_up_failed", "top_up", "e-mail", "A", "A+", "A-", "Café au lait"]
    tab = ready(open_tab(serve(path := start(classes), "rows.csv")))
    for text in ("top-up", "Top Up", "topup-f", "email", "a-", "cafe_au", "."):
        search(tab, text)
    assert answers(path) == ["top_up", "top_up", "top_up_failed", "e-mail", "A-", "Café au lait"]


def test_letters_typed_during_a_save_are_kept_but_answer_no_unseen_row(start, serve, open_tab):
    tab = ready(open_tab(serve(path := start(), "rows.csv")))
    release = hold_requests(tab, "act")
    tab.page.keyboard.type("cat\ndo\n")
    assert answers(path) == []
    release()
    assert ready(tab).page.input_value("#search") == "do" and answers(path) == ["cat"]
    press(tab, "g", "Enter")
    assert answers(path) == ["cat", "dog"]


def test_arrows_pan_a_zoomed_image_and_a_damaged_one_is_skipped(start, serve, open_tab):
    path = start(rows=4)
    with sg.Audit.editing(path) as audit:
        last = audit.draw(4)[-1]
    Path("photos").mkdir()
    for row in range(4):
        Image.new("L", (1500, 1500), 60 * row).save(f"photos/{row}.png")
    Path(f"photos/{last}.png").write_text("broken")
    tab = ready(open_tab(address := serve(path, "photos")))
    press(tab, "1")
    tab.page.click("#item img")
    press(tab, "ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft")
    assert tab.page.eval_on_selector("#item", "box => [box.scrollLeft, box.scrollTop]") == [80, 80]
    assert answers(path) == ["cat"]
    press(tab, "Escape", "Shift+ArrowRight", "ArrowRight")
    press(tab, "2")
    assert "damaged" in tab.page.inner_text("#item") and "--skip-bad" not in tab.page.inner_text("#item")
    press(tab, "1", "ArrowRight")
    assert answers(path) == ["cat", "dog", "(skip)", "(skip)"]
    check_quiet(tab, address)


def test_the_page_shows_no_column_of_answers(start, serve, open_tab):
    path = start()
    table = {"age": range(300), "predicted_label": "cat", "proba": 0.9, "y_true": "cat", "credit_score": 7}
    pd.DataFrame(table).to_csv("table.csv", index=False)
    tab = ready(open_tab(serve(path, "table.csv")))
    assert tab.page.locator("#item th").all_text_contents() == ["age", "credit_score"]


def test_the_empirical_estimate_stands_apart_and_no_label_waits_for_it(start, serve, open_tab):
    path = start()
    assert not ready(open_tab(serve(path, "rows.csv"))).page.is_visible("#empirical")
    scores = sg.Predictions(probabilities=np.linspace(0.01, 0.4, 300), classes=["cat", "dog"])
    leaflet = sg.fit_predictions(scores, ["cat" if row % 10 else "dog" for row in range(300)], budget=10)
    path = path.with_name("guided.audit")
    sg.Audit(scores, leaflet=leaflet, require=0.5).save(path)
    address = serve(path, "rows.csv")
    tab = ready(open_tab(address))
    tab.page.wait_for_selector("#empirical[aria-busy=false]")
    assert sg.Audit.load(path).summary()["empirical"]["low"] > 0.5 and not tab.page.is_visible("#ending")

    release = hold_requests(tab, "estimate")
    for _ in range(3):
        label_truly(tab)
    assert "from 3 labels" in tab.page.inner_text("#counts") and "0 labels" in tab.page.inner_text(
        "#empirical"
    )
    release()
    tab.page.wait_for_selector("#empirical[aria-busy=false]")
    assert tab.page.inner_text("#empirical").strip() == str(sg.Audit.load(path)).splitlines()[-1]
    assert "3 labels" in tab.page.inner_text("#empirical")
    guaranteed, empirical = (tab.page.locator(bar).bounding_box() for bar in ("#bar", "#empirical-bar"))
    assert (
        empirical["y"] > guaranteed["y"] + guaranteed["height"] and empirical["width"] < guaranteed["width"]
    )
    check_quiet(tab, address)


def test_grades_are_typed_or_clicked_to_a_verdict(start, serve, open_tab):
    path = start()
    path.unlink()
    options = {"require": 3.5, "higher_is_better": False, "metric": "<i>harm"}
    sg.MeanAudit({"judge": np.arange(300) % 2 * 777}, (1, 5), **options).save(path)
    tab = ready(open_tab(address := serve(path, "rows.csv")))
    first = row_of(tab)
    assert "<i>harm" in tab.page.inner_text("#answers") and "777" not in tab.page.content()
    press(tab, "7", "Enter")
    assert "expected a grade from 1 to 5, got '7'" in tab.page.inner_text("#problem") and row_of(tab) == first
    press(tab, "3", ",", "5", "ArrowLeft", "Enter")
    assert sg.MeanAudit.load(path).labels == {first: 3.5}
    press(tab, "ArrowLeft")
    assert row_of(tab) == first and not sg.MeanAudit.load(path).labels
    tab.page.click(".steps button:text-is('2')")
    ready(tab)
    with sg.MeanAudit.editing(path) as audit:
        audit.record(audit.draw(20), [1] * 20)
    press(tab, "1", "Enter")
    assert "which stays within the required 3.5." in tab.page.inner_text("#ending")
    assert sg.MeanAudit.load(path).labels[first] == 2 and tab.page.inner_text("#right-end") == "5"
    check_quiet(tab, address)

    sg.PairedMeanAudit(300, 300, (0, 1), names=("new", "old")).save(paired := path.with_name("paired"))
    tab = ready(open_tab(address := serve(paired, "rows.csv"), width=360))
    press(tab, *"0.75", "Enter")
    assert not sg.PairedMeanAudit.load(paired).labels and "Grade of old" in tab.page.inner_text("#answers")
    press(tab, *"fail", "Enter")
    assert list(sg.PairedMeanAudit.load(paired).labels.values()) == [(0.75, 0)]
    assert "0.75 and 0" in tab.page.inner_text("#saved") and not tab.scrolls_sideways()
    check_quiet(tab, address)


def test_a_true_number_is_typed_and_the_prediction_is_never_sent(start, serve, open_tab):
    path = start().with_name("values.audit")
    sg.Audit(sg.Predictions(values=np.full(300, 777.0)), cap=10).save(path)
    pd.DataFrame({"rooms": 3, "prediction": [777] * 300}).to_csv("log.csv", index=False)
    tab = ready(open_tab(address := serve(path, "log.csv")))
    press(tab, *"12kg", "Enter")
    assert "Expected a finite number" in tab.page.inner_text("#problem")
    press(tab, *"-12,5", "Enter")
    assert answers(path) == [-12.5] and "capped at 10" in tab.page.inner_text("#interval")
    assert "777" not in tab.page.content() and "met that cap" not in tab.page.content()
    check_quiet(tab, address)


def test_tags_are_ticked_by_key_search_or_mouse(start, serve, open_tab):
    path = start().with_name("tags.audit")
    tags = sg.Predictions(logits=[[3, 3, -3]] * 300, classes=["news", "a, b", "sport"], task="multilabel")
    sg.Audit(tags).save(path)
    tab = ready(open_tab(address := serve(path, "rows.csv"), width=360))
    assert not tab.page.locator("[aria-checked=true]").count()
    press(tab, "Enter", "1", "2", "1", *"spo", "Enter", "Enter")
    tab.page.click("#choice-0")
    press(tab, *"fox", "ArrowDown", "Enter")
    assert tab.page.locator("[aria-checked=true] bdi").all_text_contents() == ["news", "fox"]
    tab.page.click("#save")
    ready(tab).page.click("#none")
    assert answers(ready(tab) and path) == [("a, b", "sport"), ("news", "fox"), ()]
    check_quiet(tab, address)
