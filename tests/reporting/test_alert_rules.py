"""The shipped Prometheus rules, on what real monitors export."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from benchmarks.monitor_fraud import fitted, week
from tests.monitor.test_ledger import amounts
from tests.reporting.samples import PETS, daily, labels_at, scored

RULES = Path(__file__).parents[2] / "docs" / "prometheus-alerts.yml"
TEXT = RULES.read_text(encoding="utf-8")
ALERTS = re.findall(r"alert: Shiftgauge(\w+)", TEXT)
MINUTES_A_SAMPLE, SAMPLES_A_DAY = 4, 360


def exported(monitor, folder):
    monitor.write_prometheus(folder / "model.prom", "fraud")
    lines = (folder / "model.prom").read_text(encoding="utf-8").splitlines()
    return dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))


def stopped_flagging():
    rng = np.random.default_rng(0)
    monitor = sg.Monitor(fitted(rng))
    monitor.add_predictions(week(rng, offset=12)[0])
    return monitor


def broken_feed():
    monitor = sg.Monitor(sg.fit_predictions(*amounts(1500, 0), inputs=["amount", "noise"], budget=5))
    monitor.add_predictions(amounts(1000, 2, factor=100)[0])
    return monitor


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    """By the alert that each should end in: the exports of three days."""
    folder = tmp_path_factory.mktemp("exports")
    misled, late = daily(2, 2, 2), daily(2, 2, 2)
    misled.label(labels_at(scored(PETS, 600, 1)[0], 0.5), rows=range(600))
    late.add_predictions(scored(PETS, 100, 9)[0], times=["2024-03-01"] * 100)
    first, second = exported(daily(2), folder), exported(daily(2, 2), folder)
    thirds = {
        None: daily(2, 2, 2, require=0.5),
        "Alarm": daily(2, 2, 0.3),
        "EarlierAlarm": misled,
        "RequirementMissed": daily(2, 2, 2, require=0.999),
        "NoEstimate": daily(2, 2, None),
        "LateRows": late,
    }
    found = {alert: [first, second, exported(monitor, folder)] for alert, monitor in thirds.items()}
    calm = found[None][2]
    for alert, monitor in (("FlagsStopped", stopped_flagging()), ("BrokenFeed", broken_feed())):
        added = {
            name: value
            for name, value in exported(monitor, folder).items()
            if re.search("_warning|_broken", name)
        }
        found[alert] = [first, second, calm | added]
    return found | {"Quiet": [first] * 3, "Gone": [first, second, {}]}


def test_the_rules_name_only_what_is_exported(stories):
    series = {name for days in stories.values() for day in days for name in day}
    assert set(re.findall(r"shiftgauge_\w+", TEXT)) <= {name.partition("{")[0] for name in series}
    for metric, label, values in re.findall(r'(shiftgauge_\w+)\{(\w+)=~?"(.*?)"', TEXT):
        assert {f'{metric}{{monitor="fraud",{label}="{value}"}}' for value in values.split("|")} <= series
    assert set(ALERTS) == stories.keys() - {None}
    page = RULES.with_name("overview.md").read_text(encoding="utf-8")
    assert re.findall(r"`Shiftgauge(\w+)`", page) == ALERTS


def case_of(alert, days):
    def values(name):
        return " ".join(
            f"{day[name]}x{SAMPLES_A_DAY - 1}" if name in day else f"_x{SAMPLES_A_DAY}" for day in days
        )

    firing = [{"labels": f'{{alertname="Shiftgauge{alert}",monitor="fraud"}}', "value": 1}] if alert else []
    question = 'count by (alertname, monitor) (ALERTS{alertstate="firing"})'
    return {
        "name": str(alert),
        "interval": f"{MINUTES_A_SAMPLE}m",
        "input_series": [{"series": name, "values": values(name)} for name in set().union(*days)],
        "promql_expr_test": [
            {"expr": question, "eval_time": "47h", "exp_samples": []},
            {"expr": question, "eval_time": "50h", "exp_samples": firing},
        ],
    }


def test_each_story_fires_its_own_alert_and_no_other(stories, tmp_path):
    if (promtool := shutil.which("promtool")) is None:
        pytest.skip("there is no promtool on PATH; it comes in Debian's package prometheus")
    cases = [case_of(*story) for story in stories.items()]
    tests = {"rule_files": [str(RULES)], "evaluation_interval": "20m", "tests": cases}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    done = subprocess.run([promtool, "test", "rules", tmp_path / "tests.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
