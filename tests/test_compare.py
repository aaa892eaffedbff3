import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.comparison.pairing import Disputes

CLASSES = np.array(["zebra", "ant", "moth"])
LABELS = np.random.default_rng(0).integers(3, size=1200)


def outputs(seed, strength=3.0, order=(0, 1, 2)):
    points = strength * np.eye(3)[LABELS] + np.random.default_rng(seed).normal(size=(len(LABELS), 3))
    return sg.Predictions(logits=3 * points[:, order], classes=CLASSES[list(order)])


@pytest.fixture(scope="module")
def leaflet():
    return sg.fit_predictions(outputs(1), CLASSES[LABELS], budget=10)


def test_a_damaged_model_ranks_last_and_equals_are_not_told_apart(leaflet):
    logged = {"damaged": outputs(2, 0.3), "a": outputs(3), "b": outputs(4)}
    result = sg.compare({name: (leaflet, found) for name, found in logged.items()}, require=0.85)
    assert result.ranking[-1].name == "damaged"
    assert {result.best, *result.tied} == {"a", "b"}
    assert [model.verdict == "deploy" for model in result.ranking] == [True, True, False]
    disagreeing = np.count_nonzero(logged["a"].decisions != logged["b"].decisions)
    assert f"They disagree on {disagreeing} rows" in str(result)
    assert "paired audit" in str(result)
    assert "is ahead of damaged" in str(result)


def test_a_difference_is_at_most_the_disagreement(leaflet):
    sure = outputs(2)
    decisions = sure.decisions.copy()
    decisions[:6] = (decisions[:6] + 1) % 3
    timid = sg.Predictions(logits=sure.log_probabilities / 10, classes=CLASSES, decisions=decisions)
    result = sg.compare({"sure": (leaflet, sure), "timid": (leaflet, timid)})
    [pair], (first, second) = result.differences, result.ranking
    assert abs(first.alone - second.alone) > 6 / 1200 >= first.accuracy - second.accuracy
    assert (pair.disagreeing_rows, pair.low, pair.high) == (6, -6 / 1200, 6 / 1200)


def test_classes_are_matched_by_name_and_equal_decisions_need_no_audit(leaflet):
    other = sg.fit_predictions(outputs(1, order=(2, 0, 1)), CLASSES[LABELS], budget=10)
    models = {"a": (leaflet, outputs(2)), "b": (other, outputs(2, order=(1, 2, 0)))}
    result = sg.compare(models, class_shares=[0.36, 0.34, 0.3])
    assert result.differences[0].disagreeing_rows == 0
    assert result.ranking[0].alone == pytest.approx(result.ranking[1].alone, abs=0.01)
    assert "equally accurate" in str(result)
    assert "audit" not in str(result)


def test_json_reads_back_as_the_same_comparison(leaflet):
    result = sg.compare({"a": (leaflet, outputs(2)), "b": (leaflet, outputs(3, 0.3))}, class_shares=[8, 1, 1])
    assert result.ranking[0].warnings
    assert sg.Comparison.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False))) == result
    with pytest.raises(sg.InputError, match="ranking"):
        sg.Comparison.from_dict({"accuracy": 0.5})


def test_models_are_run_on_the_new_rows():
    rng = np.random.default_rng(0)
    y = LABELS[:400] % 2
    x = pd.DataFrame(rng.normal(size=(400, 2)) + np.outer(y, [4, 0.5]), columns=["clear", "faint"])
    models = {}
    for column in ("faint", "clear"):
        model = LogisticRegression().fit(x[[column]], y)
        models[column] = (sg.fit(model, x[[column]], y, budget=5), model)
    new = (x + rng.normal(0, 0.1, x.shape)).assign(patient=np.arange(400) // 2)
    result = sg.compare(models, new, groups="patient", batch_size=100)
    assert (result.best, result.tied, result.rows) == ("clear", (), 400)
    exact = sg.compare(models, new.assign(truth=y), labels="truth")
    assert exact.ranking[0].low == models["clear"][1].score(new[["clear"]], y)
    with pytest.raises(sg.InputError, match=r"'faint'.*x_new"):
        sg.compare(models)


def test_models_that_cannot_be_compared_are_refused(leaflet):
    binary = sg.Predictions(logits=outputs(1).log_probabilities[:, :2])
    rivals = {
        "1,200 and 50 rows": (leaflet, outputs(3).take(np.arange(50))),
        "one task": (sg.fit_predictions(binary, binary.decisions, budget=5), binary),
        r"\(leaflet, model\)": outputs(3),
    }
    for words, rival in rivals.items():
        with pytest.raises(sg.InputError, match=words):
            sg.compare({"a": (leaflet, outputs(2)), "b": rival})
    with pytest.raises(sg.InputError, match="two or more"):
        sg.compare({"a": (leaflet, outputs(2))})


def test_logs_that_skipped_different_rows_are_refused(leaflet):
    def without(row):
        logits = outputs(2).log_probabilities
        logits[row] = np.nan
        return leaflet, sg.Predictions(logits=logits, classes=CLASSES, skip_bad=True)

    with pytest.raises(sg.InputError, match="skipped different rows"):
        sg.compare({"a": without(3), "b": without(4)})


def test_logs_in_different_orders_are_matched_by_id_or_else_suspected(leaflet):
    def log(seed):
        table = pd.DataFrame(outputs(seed).probabilities, columns=CLASSES).add_prefix("p_")
        return table.assign(id=np.arange(1200), patient=np.arange(1200) // 4)

    def compared(other, **options):
        return sg.compare({"a": (leaflet, log(2)), "b": (leaflet, other)}, groups="patient", **options)

    def suspected(result):
        return "disagreement_too_high" in [notice.code for one in result.ranking for notice in one.warnings]

    clean, shuffled = compared(log(3)), log(3).sample(frac=1, random_state=0)
    assert str(compared(shuffled, ids="id")) == str(clean)
    for spelling in ("{}.0", "{:05}"):
        assert str(compared(shuffled.assign(id=shuffled.id.map(spelling.format)), ids="id")) == str(clean)
    assert (suspected(clean), suspected(compared(shuffled))) == (False, True)
    for words, other in {
        "only one of the two has '0'": log(3)[1:],
        "several have '7'": log(3).assign(id=7),
    }.items():
        with pytest.raises(sg.InputError, match=f"'b'.*{words}"):
            compared(other, ids="id")


def test_the_command_ranks_logs_and_needs_one_for_each_leaflet(leaflet, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, found in {"old": outputs(2, 0.3), "new": outputs(3)}.items():
        leaflet.save(f"{name}.leaflet")
        table = pd.DataFrame(found.probabilities, columns=CLASSES).add_prefix("p_")
        table.assign(patient=np.arange(1200) // 2, id=range(1200)).to_csv(f"{name}.csv", index=False)

    def run(options):
        with pytest.raises(SystemExit) as stopped:
            main(f"compare old.leaflet new.leaflet --predictions old.csv {options}".split())
        return stopped.value.code, capsys.readouterr()

    status, printed = run("--predictions new.csv --groups patient --id-column id --require 0.8 --json")
    assert (status, sg.Comparison.from_dict(json.loads(printed.out)).best) == (0, "new")
    status, printed = run("")
    assert (status, "--predictions for each of the 2 leaflets" in printed.err) == (2, True)


TRUTH = CLASSES[LABELS]


def accuracy_of(predictions):
    return float((np.array(predictions.classes)[predictions.decisions] == TRUTH).mean())


def bluffing(seed, share=0.3):
    """As sure as ever, and wrong on this share of the rows."""
    rng, logits = np.random.default_rng(seed), outputs(seed).log_probabilities
    rolled = np.where(rng.random((len(logits), 1)) < share, np.roll(logits, 1, axis=1), logits)
    return sg.Predictions(logits=rolled, classes=CLASSES)


def compared(leaflet, logs, **options):
    result = sg.compare({name: (leaflet, log) for name, log in logs.items()}, **options)
    return result, {model.name: model for model in result.ranking}


def labelled(audit, count):
    rows = audit.draw(count)
    audit.record(rows, TRUTH[rows])
    return audit


def test_with_every_row_labelled_the_values_are_exact(leaflet):
    other = sg.fit_predictions(outputs(1, order=(2, 0, 1)), TRUTH, budget=10)
    logs = {"bluffing": bluffing(2), "sound": outputs(3, order=(1, 2, 0)), "timid": outputs(4, 1.5)}
    models = {name: (other if name == "sound" else leaflet, log) for name, log in logs.items()}
    result = sg.compare(models, labels=TRUTH, require=0.75)
    for model in result.ranking:
        assert model.low == model.accuracy == model.high == accuracy_of(logs[model.name])
    for pair in result.differences:
        lead = accuracy_of(logs[pair.first]) - accuracy_of(logs[pair.second])
        assert pair.told_apart and pair.low == pair.value == pair.high == pytest.approx(lead)
    assert [(model.name, model.verdict) for model in result.ranking[::2]] == [
        ("sound", "deploy"),
        ("bluffing", "reject"),
    ]
    assert result.labels_used == 1200 and "(exact)" in str(result) and "empirical" not in str(result)
    assert sg.Comparison.from_dict(result.to_dict()) == result


def test_a_few_labels_expose_a_model_that_only_looks_sure(leaflet):
    logs = {"bluffing": bluffing(2), "sound": outputs(3)}
    assert compared(leaflet, logs)[0].tied
    result, models = compared(leaflet, logs, labels=dict(enumerate(TRUTH[:100])))
    assert (result.best, result.tied, result.labels_used) == ("sound", (), 100)
    assert all(model.low <= accuracy_of(logs[name]) <= model.high for name, model in models.items())


def test_labels_of_the_disputed_rows_settle_the_lead_and_leave_the_level_alone(leaflet):
    logs = {"a": outputs(2), "b": outputs(3)}
    disputed = np.flatnonzero(logs["a"].decisions != logs["b"].decisions)
    result, models = compared(leaflet, logs, labels={row: TRUTH[row] for row in disputed})
    [pair] = result.differences
    assert pair.low == pair.high == pytest.approx(abs(accuracy_of(logs["a"]) - accuracy_of(logs["b"])))
    assert [model.accuracy for model in models.values()] == pytest.approx(
        [accuracy_of(logs["a"])] * 2, abs=0.03
    )


@pytest.mark.parametrize("flagged", [False, True], ids=["random rows", "one kind of row"])
def test_the_interval_of_a_lead_covers(flagged):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        kinds, hints = rng.integers(2, size=200), rng.normal(size=200)
        truth = np.where(rng.random(200) < expit(hints + rng.normal(0, 1, 2)[kinds]), 1.0, -1.0)
        seen = rng.permutation(np.flatnonzero(kinds == 0) if flagged else 200)[:40]
        gains = np.where(np.isin(np.arange(200), seen), truth, np.nan)
        found = Disputes(kinds, 2 * expit(1.5 * hints) - 1, gains, np.arange(200), np.ones(200)).open_gain(
            0.5, 0.5, 160, 0.9
        )
        covered.append(found.low <= np.delete(truth, seen).mean() <= found.high)
    assert np.mean(covered) >= 0.85


def test_labels_that_are_alike_within_groups_count_for_less():
    gains, flat = np.append(np.repeat([1.0, 1.0, 1.0, -1.0], 10), [np.nan] * 160), np.zeros(200, dtype=int)
    apart, grouped = (
        Disputes(flat, flat, gains, np.arange(200) // size, np.ones(200)).open_gain(1, 1, 160, 0.9)
        for size in (1, 10)
    )
    assert grouped.low < 0 < apart.low


def test_labels_of_one_stretch_of_a_sorted_file_count_for_less():
    rows, expected = np.arange(200), np.linspace(-0.5, 0.5, 200)
    spread, crowded = (
        Disputes(
            0 * rows, expected, np.where(seen, (-1.0) ** (rows // 5), np.nan), rows, np.ones(200)
        ).open_gain(1, 1, 160, 0.9)
        for seen in (rows % 5 == 0, rows < 40)
    )
    assert crowded.high - crowded.low > 1.3 * (spread.high - spread.low)


def test_one_models_audit_serves_both_and_brings_its_guarantee_and_requirement(leaflet):
    logs = {"bluffing": bluffing(2), "sound": outputs(3)}
    audit = labelled(sg.Audit(logs["sound"], require=0.85), 120)
    result, models = compared(leaflet, logs, audit=audit, require=0.5)
    assert (result.labels_used, result.require, audit.verdict) == (120, 0.85, "deploy")
    assert audit.low <= models["sound"].low <= models["sound"].high <= audit.high
    assert (models["sound"].verdict, models["bluffing"].verdict) == ("deploy", "reject")
    with pytest.raises(sg.InputError, match="audit of one of these models"):
        compared(leaflet, logs, audit=sg.Audit(bluffing(9)))
    row, label = next(iter(audit.labels.items()))
    with pytest.raises(sg.InputError, match="differ on the rows"):
        compared(leaflet, logs, audit=audit, labels={row: "ant" if label != "ant" else "moth"})


def test_a_paired_audit_orders_its_pair_and_does_not_make_them_look_worse(leaflet):
    logs = {"bluffing": bluffing(2, 0.1), "third": outputs(4), "sound": outputs(3)}
    audit = labelled(sg.PairedAudit(logs["sound"], logs["bluffing"]), 60)
    result, models = compared(leaflet, logs, audit=audit)
    [pair] = [pair for pair in result.differences if (pair.first, pair.second) == ("sound", "bluffing")]
    assert 0 < audit.low <= pair.low <= pair.high <= audit.high and pair.told_apart
    assert models["sound"].alone == compared(leaflet, logs)[1]["sound"].alone


def test_labels_follow_their_rows_past_skipped_ones_and_into_logs_of_another_order(leaflet):
    def without_the_first(log):
        return sg.Predictions(
            logits=np.vstack([[np.nan] * 3, log.log_probabilities[1:]]), classes=CLASSES, skip_bad=True
        )

    logs = {"a": bluffing(2), "b": outputs(3)}
    result, models = compared(
        leaflet, {name: without_the_first(log) for name, log in logs.items()}, labels=TRUTH
    )
    assert result.exact and models["a"].accuracy == (CLASSES[logs["a"].decisions] == TRUTH)[1:].mean()

    a, b = (
        pd.DataFrame(log.probabilities, columns=CLASSES).add_prefix("p_").assign(id=range(1200))
        for log in logs.values()
    )
    audit = sg.Audit(sg.read_predictions(b[::-1]))
    rows = audit.draw(1200)
    audit.record(rows, TRUTH[::-1][rows])
    for options in ({"audit": audit}, {"labels": "truth"}):
        models = compared(leaflet, {"a": a.assign(truth=TRUTH), "b": b[::-1]}, ids="id", **options)[1]
        assert [models[name].accuracy for name in logs] == [accuracy_of(log) for log in logs.values()]


def test_the_command_takes_a_column_a_sheet_or_an_audit(leaflet, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    some = np.where(np.arange(1200) % 10, "", TRUTH)
    for name, found in {"old": bluffing(2), "new": outputs(3)}.items():
        leaflet.save(f"{name}.leaflet")
        table = pd.DataFrame(found.probabilities, columns=CLASSES).add_prefix("p_")
        (table.assign(label=some) if name == "old" else table).to_csv(f"{name}.csv", index=False)
    pd.DataFrame({"row": range(0, 1200, 10), "label": TRUTH[::10]}).to_csv("sheet.csv", index=False)
    labelled(sg.Audit(outputs(3)), 50).save("new.audit")

    command = "compare old.leaflet new.leaflet --predictions old.csv --predictions new.csv --json"

    def run(options):
        with pytest.raises(SystemExit) as stopped:
            main(f"{command} {options}".split())
        printed = capsys.readouterr()
        return printed.err if stopped.value.code == 2 else sg.Comparison.from_dict(json.loads(printed.out))

    assert run("--labels label") == run("--labels sheet.csv") and run("--labels label").labels_used == 120
    assert run("--audit new.audit").labels_used == 50
    assert [notice.code for notice in run("").warnings] == ["labels_unused"]
    assert "truth" in run("--labels truth")
