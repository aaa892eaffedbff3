"""A regression, a tagger and a model that answers in words."""

import json

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from benchmarks.monitor_tasks import TAGS, either_rejects, tags, values
from shiftgauge.cli import main
from tests.test_answers import answers


@pytest.fixture(scope="module")
def leaflets():
    return {world: sg.fit_predictions(*world(np.random.default_rng(0)), budget=5) for world in (values, tags)}


@pytest.mark.parametrize(("world", "metric"), [(values, "rmse"), (tags, "f1:sport")])
def test_late_labels_give_what_an_estimate_does_and_then_an_alarm(leaflets, world, metric, tmp_path):
    leaflet, (predictions, truths) = leaflets[world], world(np.random.default_rng(1), worse=2)
    with sg.Monitor.editing(tmp_path / "m", leaflet, metric=metric) as monitor:
        assert not monitor.add_predictions(predictions).alarms
    for count in (100, 1000):
        with sg.Monitor.editing(tmp_path / "m", leaflet) as monitor:
            alarms = monitor.label(truths[:count], rows=range(count)).alarms
        labels = dict(enumerate(leaflet._contents.task.cells(truths[:count], leaflet.classes)))
        result = leaflet.estimate_predictions(predictions, labels=labels, metric=metric)
        [window] = monitor.history.windows
        assert window.metrics[metric].interval == pytest.approx(result.metrics[metric].interval, rel=0.02)
        assert (window.accuracy, window.value) == (None, pytest.approx(result.value, rel=0.02))
        assert (bool(alarms), window.exact) == (count == 1000,) * 2
    assert window.fallen == (metric,) and window.message in sg.report(leaflet, history=monitor).markdown


@pytest.mark.parametrize("world", [values, tags])
def test_harmful_drift_in_the_outputs_is_an_alarm_and_chance_is_none(leaflets, world):
    [window] = (
        sg.Monitor(leaflets[world]).add_predictions(world(np.random.default_rng(1), moved=0.5)[0]).alarms
    )
    assert window.reasons == ("outputs",)
    assert not either_rejects(world, window.metric, seed=0, windows=10)


@pytest.mark.parametrize("world", [values, tags])
def test_the_command_takes_logs_and_late_labels(leaflets, world, tmp_path, monkeypatch, capsys):
    def run(arguments):
        with pytest.raises(SystemExit) as stopped:
            main(arguments.split())
        return stopped.value.code, capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    leaflets[world].save("m.leaflet")
    predictions, truths = world(np.random.default_rng(1), worse=2)
    if world is values:
        log, labels = (
            pd.DataFrame({"prediction": predictions.values}),
            [f"{one:.2f}".replace(".", ",") for one in truths],
        )
    else:
        log = pd.DataFrame(predictions.probabilities, columns=TAGS).add_prefix("p_")
        labels = [", ".join(np.array(TAGS)[row]) or "none" for row in truths]
    log.rename_axis("id").to_csv("a.csv")
    pd.DataFrame({"label": ["", *labels[1:]]}).rename_axis("id").to_csv("labels.csv")
    start = "monitor m.leaflet --state m.monitor --id-column id"
    assert run(f"{start} a.csv")[0] == 0
    assert [run(f"{start} {option}")[0] for option in ("--steady-shares", "--draw 5 --draw-to d.csv")] == [
        2,
        2,
    ]
    status, printed = run(f"{start} --labels labels.csv --prometheus m.prom --json")
    [window], text = json.loads(printed)["windows"], (tmp_path / "m.prom").read_text()
    assert (status, window["labelled"]) == (3, 999)
    assert f'metric="{window["metric"]}"}} {window["value"]}' in text and "accuracy" not in text
    if world is tags:
        pd.DataFrame(1 * truths[:1], columns=TAGS).add_prefix("label_").rename_axis("row").to_csv("last.csv")
        assert json.loads(run(f"{start} --labels last.csv --json")[1])["windows"][0]["exact"]
    [standing] = json.loads(run("overview m.monitor -o o.html --json")[1])["monitors"]
    assert (standing["status"], standing["latest"]["value"]) == (
        "alarm",
        pytest.approx(window["value"], rel=0.01),
    )


def test_a_label_that_is_no_number_changes_nothing(leaflets):
    monitor = sg.Monitor(leaflets[values], metric="bias")
    monitor.add_predictions(values(np.random.default_rng(1), 50)[0])
    before = monitor.history
    for bad in ("tall", np.inf):
        with pytest.raises(sg.InputError, match="finite number"):
            monitor.label([1.5, bad], rows=[0, 1])
    assert monitor.history == before
    with pytest.raises(sg.InputError):
        monitor.add_predictions(tags(np.random.default_rng(1), 50)[0])


def test_a_regressions_inputs_show_rows_that_are_harder(tmp_path):
    def log(seed, rough):
        rng = np.random.default_rng(seed)
        kind, predicted = rng.random(1500) < rough, rng.normal(size=1500)
        frame = pd.DataFrame({"kind": np.where(kind, "rough", "plain"), "prediction": predicted})
        return frame, predicted + rng.normal(size=1500) * (1 + 4 * kind)

    source, truths = log(0, 0.2)
    leaflet = sg.fit_predictions(sg.Predictions(values=source["prediction"], inputs=source[["kind"]]), truths)
    log(1, 0.8)[0].to_csv(tmp_path / "a.csv", index=False)
    [window] = sg.Monitor(leaflet).add_predictions(tmp_path / "a.csv").windows
    assert window.value == pytest.approx(leaflet.estimate_predictions(tmp_path / "a.csv").value)
    assert window.value > 1.5 * leaflet.source_value and window.causes[0].name == "kind"
    assert window.reasons == ("outputs",)


def test_answers_that_name_no_class_are_mistakes_and_more_of_them_an_alarm():
    rng = np.random.default_rng(0)
    monitor = sg.Monitor(sg.fit_predictions(answers(rng, 1000), budget=5), metric="macro_f1")
    calm, refusing = answers(rng, 600), answers(rng, 600, refused=0.4)
    monitor.add_predictions(calm)
    monitor.add_predictions(refusing.assign(label=refusing["label"].where(refusing.index < 100)))
    first, second = monitor.history.windows
    assert first.exact and not first.alarm
    assert "answers" in second.reasons and second.high < 0.6
