"""Several labellers on one audit."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from shiftgauge.data.sheets import ClassCells, read_answers

CATS = sg.Predictions(probabilities=[[0.9, 0.1]] * 200, classes=["cat", "dog"])
DOGS = sg.Predictions(probabilities=[[0.2, 0.8]] * 200, classes=["cat", "dog"])
KINDS = {
    "one model": (lambda **options: sg.Audit(CATS, **options), "cat", "dog"),
    "two models": (lambda **options: sg.PairedAudit(CATS, DOGS, **options), "cat", "dog"),
    "a grade": (lambda **options: sg.MeanAudit(200, (1, 5), **options), 4.0, 2.5),
    "two grades": (lambda **options: sg.PairedMeanAudit(200, 200, (1, 5), **options), (5.0, 3.0), (4.0, 2.0)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def messages(audit):
    return {notice.code: notice.message for notice in audit.warnings}


@pytest.mark.parametrize("kind", KINDS)
def test_a_conflict_counts_as_unlabelled_until_it_is_settled(kind):
    start, one, other = KINDS[kind]
    audit, without = start(twice=0.25), start()
    rows = audit.draw(20, labeller="Ana")
    audit.record(rows, [one] * 20, labeller="Ana")
    first, *agreed = seconds = audit.draw(5, labeller="Ben").tolist()
    assert seconds == rows[1::4].tolist()
    audit.record(seconds, [other, *[one] * 4], labeller="ben ")
    without.record(np.setdiff1d(without.draw(20), first), [one] * 19)
    assert (audit.low, audit.high, audit.labels) == (without.low, without.high, without.labels)
    assert audit.conflicts.tolist() == [first] and not len(audit.pending)
    assert list(messages(audit)) == ["open_conflicts"] and f"row {first})" in str(audit)
    assert "Agreement: 80%, on 4 of the 5 labelled twice; 1 to settle" in str(audit)

    audit.save("a")
    with type(audit).editing("a") as audit:
        audit.settle([first], [other], labeller="Cy")
    without.record([first], [other])
    audit = type(audit).load("a")
    assert (audit.low, audit.high, audit.labels) == (without.low, without.high, without.labels)
    assert audit.summary()["agreement"] == {"rows": 5, "agreed": 4, "share": 0.8} and not audit.warnings
    assert [
        (each["labeller"], each["label"], each["state"]) for each in audit.entries if each["row"] == first
    ] == [
        ("Ana", one, "overruled"),
        ("Ben", other, "counts"),
        ("Cy", other, "settles"),
    ]
    audit.withdraw([first, agreed[0]], labeller="cy")
    assert audit.conflicts.tolist() == [first] and len(audit.labels) == 19


@pytest.mark.parametrize(
    ("steps", "stands"),
    [
        ("ana:cat ana:dog", "dog"),
        (":cat ana:dog", "dog"),
        ("ana:cat :dog", "dog"),
        ("ana:cat :cat ben:dog", None),
        ("ana:cat ben:Cat", "cat"),
        ("ana:cat ben:dog ben:cat", "cat"),
        ("ana:cat ben:dog :dog", None),
        ("ana:cat ben:cat :dog", None),
        ("ana:cat ben:dog cy:dog", None),
        ("ana: ben:dog", "dog"),
        ("ana:dog ana: ben: :", "dog"),
        ("ana:cat ben:dog cy!cat ben:dog", "cat"),
        ("ana:cat ben:dog cy!cat !dog", "dog"),
    ],
)
def test_which_label_stands(steps, stands):
    audit = sg.Audit(CATS)
    [row] = audit.draw(1)
    for step in steps.split():
        name, label = step.replace("!", ":").split(":")
        act = audit.settle if "!" in step else audit.record
        act([row], [label], labeller=name or None) if label else audit.skip([row], labeller=name or None)
    assert (
        audit.labels.get(row) == stands
        and len(audit.conflicts) == (stands is None)
        and not messages(audit).get("after_settling")
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 2), st.sampled_from("abc")), st.sampled_from(["cat", "dog", ""])
    ),
    st.randoms(),
)
def test_the_order_of_named_answers_decides_nothing(answers, random):
    def after(steps):
        audit = sg.Audit(CATS)
        rows = audit.draw(3)
        for (turn, name), label in steps:
            audit.record(rows[turn], label, labeller=name) if label else audit.skip(rows[turn], labeller=name)
        return audit.summary(), audit.labels

    assert after(answers.items()) == after(random.sample(list(answers.items()), len(answers)))


def test_every_warning_about_a_label_names_its_row():
    audit = sg.Audit(sg.Predictions(probabilities=[[0.1, 0.8, 0.1]] * 200, classes=["ant", "bee", "cow"]))
    late, skipped, unknown, place, settled = audit.draw(5).tolist()
    audit.skip([skipped])
    audit.record([unknown, place], ["fox", "1"])
    audit.settle([settled], ["ant"])
    audit.record([settled], ["bee"], labeller="ana")
    rows = {"late_rows": late, "skipped_rows": skipped, "unknown_labels": unknown, "labels_as_places": place}
    found = messages(audit)
    assert all(
        f"(row {row})" in found.pop(code) for code, row in (rows | {"after_settling": settled}).items()
    )
    assert not found and audit.labels[settled] == "ant"


def test_copies_that_are_saved_apart_keep_both_opinions_and_their_rows():
    ana = sg.Audit(CATS, twice=1)
    rows = ana.draw(3, labeller="ana")
    ana.save("a")
    ben = sg.Audit.load("a")
    ben.record(ben.draw(3, labeller="ben")[:2], ["cat", "dog"], labeller="ben")
    ana.record(rows, ["cat"] * 3, labeller="ana")
    ben.save("a")
    ana.save("a")
    joined = sg.Audit.load("a")
    assert joined.conflicts.tolist() == [rows[1]] and joined.summary() == ana.summary()
    assert joined.summary()["labellers"][1] == {"name": "ben", "labelled": 2, "out": 1}
    assert not set(joined.draw(2, labeller="cy")) & set(rows)


@pytest.mark.parametrize("name", ["", " ", "a\0b", "x" * 101, 7])
def test_a_bad_name_changes_nothing(name):
    audit = sg.Audit(CATS)
    with pytest.raises(sg.InputError, match="labeller's name"):
        audit.draw(3, labeller=name)
    assert not audit.summary()["drawn"]


def fill(path, label):
    sheet = pd.read_csv(path)
    sheet.assign(label=sheet["row"].map(label)).to_csv(path, index=False)
    return sheet["row"].tolist()


def test_sheets_for_two_people_from_the_draw_to_the_settlement(run):
    pd.DataFrame({"state": ["=1+1"] * 200, "p_cat": 0.8, "p_dog": 0.2}).to_csv("log.csv", index=False)
    assert "shiftgauge label a\n" in run("start --predictions log.csv --show state --twice 0.2 -o a")
    ana = run("draw a -n 10 --labeller Ana -o ana.csv --json")["rows"]
    ben = run("draw a -n 10 --labeller =Ben -o ben.csv --json")["rows"]
    first, second = ben[:2]
    assert set(ana) & set(ben) == {first, second}
    assert run("draw a -n 10 --labeller ana -o again.csv --json")["rows"] == ana
    assert not set(run("draw a -n 3 -o anyone.csv --json")["rows"]) & {*ana, *ben}
    fill("ana.csv", lambda row: "cat")
    fill("ben.csv", lambda row: "dog" if row == first else "cat")
    before, found = Path("a").read_bytes(), []
    for order in itertools.permutations(["ana.csv", "ben.csv"]):
        Path("a").write_bytes(before)
        found.append(run(f"record a {' '.join(order)} --json"))
    assert found[0] == found[1] and (found[0]["labelled"], found[0]["conflicts"]) == (17, 1)
    assert "audit settle a ROW LABEL" in run("status a")
    assert [line.split() for line in run("labels a --conflicts").splitlines()] == [
        ["row", "label", "labeller", "state"],
        [str(first), "dog", "=Ben", "conflict"],
        [str(first), "cat", "Ana", "conflict"],
    ]
    run("labels a -o all.csv")
    with pytest.raises(sg.InputError, match=f"gives row {first} the label"):
        read_answers("all.csv", ClassCells(["cat", "dog"]))

    assert run(f"settle a {first} dog --labeller Cy --json")["labelled"] == 18
    run("labels a -o all.csv")
    table, audit = pd.read_csv("all.csv"), sg.Audit.load("a")
    assert set(table["state (data)"]) == {"'=1+1"} and set(table["labeller"]) == {"Ana", "'=Ben", "Cy"}
    assert read_answers("all.csv", ClassCells(["cat", "dog"])).labels == audit.labels
    table.loc[table["row"] == ana[0], "label"] = "dog"
    table.to_csv("all.csv", index=False)
    assert "the audit lacks" in run("labels a -o all.csv", 2)
    run("record a all.csv")
    assert sg.Audit.load("a").labels == audit.labels | {ana[0]: "dog"}
    assert len(run("labels a --labeller ana --json")["labels"]) == 10
    assert "Its labellers are" in run("labels a --labeller anna", 2)


def test_rows_pass_on_when_released_and_an_unnamed_sheet_overrules_nobody(run):
    sg.Audit(CATS).save("a")
    rows = run("draw a -n 4 --labeller ana -o ana.csv --json")["rows"]
    run("release a ana")
    assert run("draw a -n 4 --labeller ben -o ben.csv --json")["rows"] == rows
    fill("ben.csv", lambda row: "cat")
    pd.DataFrame({"row": rows, "label": "dog"}).to_csv("plain.csv", index=False)
    assert "disagree" in run("record a ben.csv plain.csv", 2) and not sg.Audit.load("a").labels
    assert run("record a ben.csv plain.csv --labeller cy --json")["conflicts"] == 4


def test_a_sample_may_have_two_labels_for_a_row_and_a_settlement_may_be_negative(run):
    sg.MeanAudit(200, (-1, 1)).save("a")
    lines = {"row": [5, 5, 90, 170], "label": [1, 0, 1, None], "labeller": ["ana", "ben", "ana", None]}
    pd.DataFrame(lines).to_csv("sample.csv", index=False)
    found = run("record-sample a sample.csv --json")
    assert [found[key] for key in ("sampled", "labelled", "conflicts", "pending")] == [3, 1, 1, 1]
    run("settle a 5 -0,5")
    assert sg.MeanAudit.load("a").labels == {5: -0.5, 90: 1}
