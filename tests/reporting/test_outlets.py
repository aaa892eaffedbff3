"""The command, the model card, MLflow and the CI gate."""

import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from markupsafe import escape

import shiftgauge as sg
from shiftgauge.cli import main
from tests.reporting.samples import (
    AWKWARD,
    advice_of,
    audit_of,
    comparison_of,
    estimate_of,
    leaflet_of,
    monitor_of,
)

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The charts take most of a report's time, and the tests of the page cover them.
    monkeypatch.setattr("shiftgauge.reporting.view.svg", lambda _: "")
    monkeypatch.setattr("shiftgauge.reporting.charts.signals.signal_charts", lambda *_: {})
    leaflet_of().save("model.leaflet")

    def command(line):
        with pytest.raises(SystemExit) as ended:
            main(["report", *line.split()])
        return ended.value.code or 0, "".join(capsys.readouterr())

    return command


def test_the_command_reads_each_results_file(run):
    # As Windows PowerShell writes what a command printed.
    Path("e.json").write_text(json.dumps(estimate_of(require=1).to_dict()), encoding="utf-16")
    Path("c.json").write_text(json.dumps(comparison_of().to_dict()))
    audit_of().save("a.audit")
    monitor_of().save("m.monitor")
    files = "--estimate e.json --comparison c.json --audit a.audit --monitor m.monitor"
    status, out = run(f"model.leaflet {files} --baseline model.leaflet --markdown card.md")
    page = Path("report.html").read_text(encoding="utf-8")
    assert status == 0 and "report.html" in out
    assert all(part in page for part in ("Do not deploy", "guaranteed", "theirs", "June", "baseline"))
    assert 'id="examples"' not in page and "Do not deploy" in Path("card.md").read_text(encoding="utf-8")


def test_advice_is_read_as_saved_or_as_printed(run):
    advice_of().save("saved.json")
    Path("printed.json").write_text(json.dumps(advice_of().to_dict()))
    for name in ("saved", "printed"):
        assert run(f"model.leaflet --advice {name}.json -o {name}.html")[0] == 0
    page = Path("saved.html").read_text(encoding="utf-8")
    assert "Train with gaussian noise" in page and page == Path("printed.html").read_text(encoding="utf-8")
    assert (
        "about signal data"
        in run(f"{ROOT / 'tests/fixtures/leaflet-format-1.leaflet'} --advice saved.json")[1]
    )


def test_a_leaflet_of_format_1_gives_a_report(run):
    assert run(f"{ROOT / 'tests/fixtures/leaflet-format-1.leaflet'} -o old.html")[0] == 0
    assert "No verdict yet" in Path("old.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--estimate empty.json", "is empty"),
        ("--estimate model.leaflet", "estimate --json"),
        ("--audit model.leaflet", "Expected a shiftgauge audit"),
        ("--advice model.leaflet", "Expected a shiftgauge advice"),
        ("--markdown report.html", "both"),
        ("--examples absent.csv", "no file"),
        ("-o model.leaflet", "also an input"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_the_old_page(run, options, cause):
    Path("report.html").write_text("old")
    Path("empty.json").touch()
    status, out = run(f"model.leaflet {options}")
    assert status == 2 and cause in out and Path("report.html").read_text() == "old"


@pytest.mark.parametrize("classes", [AWKWARD[:4], AWKWARD[2:]])
def test_names_stay_text_in_the_model_card(classes):
    card = sg.report(leaflet_of(classes), comparison=comparison_of(classes, classes[-2:])).markdown
    html = MarkdownIt().enable("table").render(card)
    tags = {"h2", "h3", "p", "strong", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", html)) == tags
    assert all(f"“{escape(name)}”" in html for name in classes)
    assert re.search(f"<td>Rank 2[^<]*“{re.escape(escape(classes[-1]))}”", html)
    assert not re.search(r"(?<!\\)\$", card)


def test_mlflow_gets_the_numbers_and_the_page_in_a_local_store(run, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY", raising=False)
    estimate = estimate_of(AWKWARD[:2], metric="recall", require=0.6)
    report = sg.report(leaflet_of(AWKWARD[:2]), estimate=estimate)
    try:
        run_id = report.log_to_mlflow()
    except ImportError as error:
        pytest.skip(str(error))
    import mlflow

    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    logged = mlflow.get_run(run_id)
    assert logged.info.status == "FINISHED" and logged.data.tags["shiftgauge.verdict"] == "deploy"
    assert logged.data.metrics["shiftgauge.estimate.low"] == estimate.low
    assert logged.data.metrics["shiftgauge.estimate.metric.low"] == estimate.metrics["recall"].low
    assert mlflow.artifacts.load_text(f"{logged.info.artifact_uri}/shiftgauge/report.html") == report.html
    qualified = sg.report(leaflet_of(), estimate=estimate_of(require=0.6), history=monitor_of(falls=True))
    with mlflow.start_run() as active:
        assert qualified.log_to_mlflow() == active.info.run_id == mlflow.active_run().info.run_id
    tags = mlflow.get_run(active.info.run_id).data.tags
    assert tags["shiftgauge.verdict"] == "alarm" and "Alarm in July" in tags["shiftgauge.reservations"]
    with pytest.raises(sg.InputError, match="Cannot log to MLflow"):
        report.log_to_mlflow("no-such-run")
    status, out = run("model.leaflet --mlflow")
    assert status == 0 and mlflow.get_run(re.search(r"run (\w+)", out)[1]).data.tags["shiftgauge.verdict"]


def test_without_mlflow_the_command_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr("shiftgauge.core.errors.find_spec", lambda _: None)
    status, out = run("model.leaflet --mlflow")
    assert status == 2 and ".[mlflow]" in out and not Path("report.html").exists()


GATE = re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci-gate.md").read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_ci_gates_commands_reject_a_model_and_write_its_report(run):
    doubtful = pd.DataFrame({"p_cat": 0.4 + pd.RangeIndex(500) / 2500})
    doubtful.assign(p_dog=1 - doubtful.p_cat).to_csv("new.csv", index=False)
    estimate, printed = re.search(r"shiftgauge (estimate .*) > (\S+)", GATE).groups()
    with Path(printed).open("w") as file, redirect_stdout(file), pytest.raises(SystemExit) as ended:
        main(estimate.split())
    assert ended.value.code == 3 and run(re.search(r"shiftgauge report (.*) ;;", GATE)[1])[0] == 0
    assert "Do not deploy" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is a shell script")
@pytest.mark.parametrize("status", [0, 2, 3, 4])
def test_the_ci_gate_exits_with_the_verdict_after_any_report(status, tmp_path):
    stand_in = f'shiftgauge() {{ if [ "$1" = estimate ]; then return {status}; else echo "$1"; fi; }}\n'
    gate = subprocess.run(["sh", "-c", stand_in + GATE], cwd=tmp_path, capture_output=True, text=True)
    assert gate.returncode == status and gate.stdout == ("" if status == 2 else "report\n")
