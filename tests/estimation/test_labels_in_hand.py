"""Labels of the new rows, in each form, and what they do to the estimate."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as scored
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main
from tests.simulation import accuracy, codes, draw, ends, logged

NAMES = np.array(["ant", "bee", "cat"])


def table(rng, rows, **shift):
    logits, labels = draw(rng, rows, **shift)
    return pd.DataFrame(logits, columns=NAMES).add_prefix("logit_"), NAMES[labels]


@pytest.fixture(scope="module")
def leaflet():
    return sg.fit_predictions(*table(np.random.default_rng(0), 1000), budget=5)


@pytest.fixture(scope="module")
def new():
    return table(np.random.default_rng(1), 400, noise=1.4)


def some(labels, count, rng):
    return {int(row): labels[row] for row in rng.choice(len(labels), count, replace=False)}


def spoiled(rng, rows, share):
    """Scores as in the source, and a truth that has changed behind them."""
    predictions, labels = logged(rng, rows)
    return predictions, np.where(rng.random(rows) < share, (labels + 1) % 3, labels)


def run(capsys, command):
    with pytest.raises(SystemExit) as stopped:
        main(shlex.split(command))
    return stopped.value.code, capsys.readouterr().out


def test_every_form_of_labels_gives_the_same_estimate(leaflet, new, tmp_path):
    log, labels = new
    given = some(labels, 30, np.random.default_rng(2))
    column = [given.get(row) for row in range(len(log))]
    pd.DataFrame({"Row": list(given), "Label": list(given.values())}).to_csv(tmp_path / "s.csv", sep=";")
    log.assign(truth=column).to_csv(tmp_path / "new.csv", index=False)
    renumbered = log.set_axis(range(5000, 4600, -1))
    forms = [
        (log, {str(row): label.upper() for row, label in given.items()}),
        (log, column),
        (log, pd.Series(column)),
        (log, pd.Series(given)),
        (renumbered, pd.Series(column, renumbered.index).dropna().sort_index()),
        (log, tmp_path / "s.csv"),
        (log.assign(truth=column), "truth"),
        (tmp_path / "new.csv", "truth"),
    ]
    expected = leaflet.estimate_predictions(log, labels=given)
    assert (expected.labels_used, expected.exact) == (30, False)
    assert ends(expected) != ends(leaflet.estimate_predictions(log))
    for data, form in forms:
        assert ends(leaflet.estimate_predictions(data, labels=form)) == pytest.approx(ends(expected))


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({400: "ant"}, "numbered from 0 to 399"),
        ({-1: "ant"}, "row numbers from 0"),
        ({"ant": 3}, "row numbers from 0"),
        ({True: "ant"}, "row numbers from 0"),
        ({1: "ant", "1": "bee"}, "twice"),
        (["ant"] * 30, "each of the 400 rows"),
        ("truth", "truth"),
        ("gone.csv", "gone.csv"),
        (7, "a mapping from row number"),
        (["?"] * 390 + ["ant"] * 10, "Leave a row blank"),
        ({0: 1, 1: 2, 2: 3}, "count from 1"),
        (pd.Series({"a": "ant"}), "index"),
    ],
)
def test_labels_that_cannot_be_placed_are_refused(leaflet, new, labels, words):
    with pytest.raises(sg.InputError, match=words):
        leaflet.estimate_predictions(new[0], labels=labels)


def test_with_every_label_each_metric_and_segment_is_exact(leaflet, new):
    log, labels = new
    scores, costs = sg.Predictions(logits=log).probabilities, np.array([[0, 1, 2], [5, 0, 1], [9, 3, 0]])
    decided, sites = NAMES[scores.argmax(axis=1)], np.minimum(np.arange(400) // 4, 1)
    result = leaflet.estimate_predictions(log, labels=labels, costs=costs, segments=sites, require=0.5)
    truth = {
        "accuracy": np.mean(decided == labels),
        "macro_f1": scored.f1_score(labels, decided, average="macro"),
        "recall:bee": np.mean(decided[labels == "bee"] == "bee"),
        "precision:cat": np.mean(labels[decided == "cat"] == "cat"),
        "roc_auc": scored.roc_auc_score(labels, scores, multi_class="ovr"),
        "cost": costs[NAMES.searchsorted(labels), scores.argmax(axis=1)].mean(),
    }
    for name, value in truth.items():
        assert result.metrics[name].interval == pytest.approx([value] * 3, abs=1e-9), name
    assert (result.exact, result.basis, result.confusion["ant"]["bee"]) == (
        True,
        "exact",
        np.sum((labels == "ant") & (decided == "bee")),
    )
    for part in result.segments:
        right = (decided == labels)[sites == int(part.name)].mean()
        assert (part.accuracy, part.low, part.high) == pytest.approx([right] * 3)


def test_a_label_of_no_class_is_named_and_counts_as_a_mistake(leaflet, new):
    log, _ = new
    decided = NAMES[log.to_numpy().argmax(axis=1)]
    result = leaflet.estimate_predictions(log, labels=["fox"] * 4 + list(decided[4:]))
    assert (result.value, "unknown_label" in codes(result)) == (0.99, True)


def test_more_labels_narrow_every_interval_and_it_keeps_covering(simulated_leaflet):
    rng, covered, widths = np.random.default_rng(3), [], []
    for _ in range(6):
        new, labels = logged(rng, 600, noise=rng.uniform(1, 1.6), lean=rng.uniform(0, 1))
        results = [
            simulated_leaflet.estimate_predictions(new, labels=some(labels, n, rng)) for n in (0, 100, 400)
        ]
        covered += [result.low <= accuracy(new, labels) <= result.high for result in results]
        kinds = ("accuracy", "recall:1", "roc_auc")
        widths.append([[one.metrics[k].high - one.metrics[k].low for k in kinds] for one in results])
    assert np.mean(covered) >= 0.8
    assert (np.diff(np.mean(widths, axis=0), axis=0) < 0).all()


def test_labels_overrule_a_leaflet_that_is_badly_wrong(simulated_leaflet):
    rng, covered = np.random.default_rng(4), []
    for _ in range(25):
        new, labels = spoiled(rng, 1000, 0.45)
        result = simulated_leaflet.estimate_predictions(new, labels=some(labels, 100, rng))
        covered.append(result.low <= accuracy(new, labels) <= result.high)
    assert simulated_leaflet.estimate_predictions(new).low > accuracy(new, labels) + 0.2
    assert np.mean(covered) >= 0.8


def test_labels_of_flagged_rows_settle_precision_and_leave_the_rest_open():
    def rare(rng, rows):
        chances = rng.beta(0.15, 3, rows)
        return sg.Predictions(probabilities=chances, decisions=(chances > 0.25) * 1), rng.random(
            rows
        ) < chances

    rng = np.random.default_rng(5)
    source, truth = rare(rng, 3000)
    leaflet, (new, labels) = sg.fit_predictions(source, truth * 1, budget=5), rare(rng, 4000)
    flagged = np.flatnonzero(new.decisions)
    result = leaflet.estimate_predictions(new, labels={row: int(labels[row]) for row in flagged})
    assert labels[flagged].mean() < 0.5 < 0.9 < result.low <= accuracy(new, labels) <= result.high
    assert result.metrics["precision"].interval == pytest.approx([labels[flagged].mean()] * 3)
    recall = result.metrics["recall"]
    assert recall.low + 0.03 < new.decisions[labels].mean() < recall.high - 0.03


def test_labels_from_one_end_of_a_sorted_file_count_for_less(simulated_leaflet):
    rng = np.random.default_rng(6)
    new, labels = logged(rng, 2000, lean=1.5)
    order = np.argsort(labels, kind="stable")
    new, labels = new.take(order), labels[order]
    first = simulated_leaflet.estimate_predictions(new, labels=dict(enumerate(labels[:100])))
    assert "labels_crowded" in codes(first)
    assert first.low <= accuracy(new, labels) <= first.high
    assert "labels_crowded" not in codes(
        simulated_leaflet.estimate_predictions(new, labels=some(labels, 100, rng))
    )


def test_labels_of_mistakes_alone_are_questioned(simulated_leaflet):
    new, labels = logged(np.random.default_rng(7), 300)
    wrong = {row: labels[row] for row in np.flatnonzero(new.decisions != labels)}
    assert "labels_all_mistakes" in codes(simulated_leaflet.estimate_predictions(new, labels=wrong))


def test_labels_survive_sampling_and_do_not_sway_the_signals(simulated_leaflet):
    new, labels = logged(np.random.default_rng(8), 5000)
    doubtful = {row: labels[row] for row in np.argsort(new.probabilities.max(axis=1))[:500]}
    result = simulated_leaflet.estimate_predictions(new, labels=doubtful, max_rows=600)
    assert result.signals == simulated_leaflet.estimate_predictions(new, max_rows=600).signals
    assert (result.labels_used, result.rows) == (500, 5000)
    assert result.low <= accuracy(new, labels) <= result.high


def test_rows_keep_their_numbers_when_bad_ones_are_skipped(simulated_leaflet):
    logits, labels = draw(np.random.default_rng(9), 100)
    logits[3] = np.nan
    result = simulated_leaflet.estimate_predictions(
        sg.Predictions(logits=logits, skip_bad=True), labels=labels
    )
    assert result.value == pytest.approx(np.delete(logits.argmax(axis=1) == labels, 3).mean())
    assert result.exact and "labels_lost" in codes(result)


def test_row_probabilities_agree_with_the_estimate(simulated_leaflet):
    rng = np.random.default_rng(10)
    new, labels = logged(rng, 500, lean=1.5)
    for given in (None, some(labels, 60, rng)):
        posterior = simulated_leaflet.posterior(new, labels=given)
        result = simulated_leaflet.estimate_predictions(new, labels=given)
        assert posterior.sum(axis=1) == pytest.approx(1)
        assert posterior[np.arange(500), new.decisions].mean() == pytest.approx(result.value, abs=1e-4)
        assert posterior.mean(axis=0) == pytest.approx(list(result.class_shares.values()), abs=0.01)


def test_the_labels_that_the_next_step_asks_for_usually_settle_it(simulated_leaflet):
    rng, settled = np.random.default_rng(11), []
    while len(settled) < 12:
        new, labels = logged(rng, 1500, noise=rng.uniform(1, 1.5), lean=rng.uniform(0, 1.2))
        require = simulated_leaflet.estimate_predictions(new).value + rng.uniform(-0.02, 0.02)
        step = simulated_leaflet.estimate_predictions(new, require=require).next_steps[-1]
        after = simulated_leaflet.estimate_predictions(
            new, require=require, labels=some(labels, step.labels, rng)
        )
        settled.append(after.verdict != "label")
    assert np.mean(settled) >= 0.55


def test_a_model_takes_labels_and_a_label_column_is_never_used_unasked():
    rng = np.random.default_rng(12)
    x = pd.DataFrame(rng.normal(size=(900, 2)), columns=["a", "b"])
    y = np.where(x.a + rng.normal(size=900) > 0, "up", "down")
    model = LogisticRegression().fit(x[:300], y[:300])
    leaflet, new = sg.fit(model, x[300:600], y[300:600], budget=5), x[600:].assign(label=y[600:])
    unasked = leaflet.estimate(model, new)
    assert (unasked.labels_used, "labels_unused" in codes(unasked)) == (0, True)
    assert leaflet.estimate(model, new, labels="label").value == pytest.approx(model.score(x[600:], y[600:]))
    assert leaflet.estimate(model, x[600:], labels={3: "up", 17: "down"}).labels_used == 2


def test_an_audit_gives_its_labels_and_its_guarantee_comes_first(simulated_leaflet, tmp_path):
    new, labels = spoiled(np.random.default_rng(13), 500, 0.5)
    audit = sg.Audit(new, require=0.8)
    rows = audit.draw(60)
    audit.record(rows, labels[rows])
    audit.save(tmp_path / "a.audit")
    result = simulated_leaflet.estimate_predictions(new, audit=tmp_path / "a.audit")
    assert ends(result) == ends(simulated_leaflet.estimate_predictions(new, labels=audit.labels))
    assert (result.labels_used, result.require, result.verdict, result.basis) == (
        60,
        0.8,
        "reject",
        "guaranteed",
    )
    with pytest.raises(sg.InputError, match="another model or other rows"):
        simulated_leaflet.estimate_predictions(logged(np.random.default_rng(14), 500)[0], audit=audit)
    with pytest.raises(sg.InputError, match="differ on the rows"):
        simulated_leaflet.estimate_predictions(new, audit=audit, labels={rows[0]: (labels[rows[0]] + 1) % 3})


def test_the_command_of_the_next_step_leads_to_a_sheet_that_the_estimate_reads(
    leaflet, new, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (log, labels), middle = new, leaflet.estimate_predictions(new[0]).value
    leaflet.save("a.leaflet")
    log.to_csv("new log.csv", index=False)
    ask = f"estimate a.leaflet --predictions 'new log.csv' --require {middle} --json"
    status, text = run(capsys, ask)
    step = json.loads(text)["next_steps"][-1]
    assert status == 4
    for command in step["command"].split(" && "):
        run(capsys, command.removeprefix("shiftgauge "))
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(label=labels[sheet.row]).to_csv("sheet.csv", index=False)
    by_sheet = json.loads(run(capsys, f"{ask} --labels sheet.csv")[1])
    run(capsys, "audit record new.audit sheet.csv")
    for option in ("--audit", "--labels"):
        assert json.loads(run(capsys, f"{ask} {option} new.audit")[1])["value"] == by_sheet["value"]
    assert by_sheet["labels_used"] == step["labels"]
    assert "-o new-2.audit" in json.loads(run(capsys, ask)[1])["next_steps"][-1]["command"]


def test_the_command_reads_a_column_and_can_gate_on_segments(leaflet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    log, labels = table(np.random.default_rng(15), 1000)
    labels[:50] = np.roll(labels[:50], 1)
    leaflet.save("a.leaflet")
    log.assign(label=labels, site=np.where(np.arange(1000) < 50, "lyon", "nice")).to_csv("n.csv", index=False)
    ask = "estimate a.leaflet --predictions n.csv --require 0.7 --by site"
    assert "they were not used" in run(capsys, ask)[1]
    status, text = run(capsys, f"{ask} --label-column label")
    assert status == 0 and "deploy with reservations" in text and "segment 'lyon'" in text
    assert run(capsys, f"{ask} --labels label --gate-segments")[0] == 3
