import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main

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
    assert compared(shuffled, ids="id") == clean
    for spelling in ("{}.0", "{:05}"):
        assert compared(shuffled.assign(id=shuffled.id.map(spelling.format)), ids="id") == clean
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
