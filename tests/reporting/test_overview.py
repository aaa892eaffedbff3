"""One page over many monitors, and the day on which a fall began."""

import json
import os
import re
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.monitor import History
from shiftgauge.reporting.monitors.falls import falls_of
from shiftgauge.reporting.monitors.finding import monitor_files
from shiftgauge.reporting.monitors.overview import Overview
from tests.reporting.samples import (
    AWKWARD,
    PETS,
    daily,
    history_with,
    labels_at,
    leaflet_of,
    monitor_of,
    scored,
)

SOUND, WEAK, BROKEN = 2.0, 0.9, 0.3
NOW = datetime(2024, 3, 7, 9, tzinfo=UTC)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "team").mkdir()
    misled = daily(SOUND, SOUND, SOUND, first=4)
    misled.label(labels_at(scored(PETS, 600, 4)[0], 0.5), rows=range(600))
    monitors = {
        "sound.monitor": daily(SOUND, SOUND, first=5),
        "recovered.monitor": daily(SOUND, BROKEN, SOUND, first=4),
        "worn.monitor": daily(SOUND, SOUND, WEAK, WEAK, first=3),
        "team/wrecked.json": daily(SOUND, None, BROKEN, first=4),
        "silent.monitor": daily(SOUND, SOUND),
        "silent and broken.monitor": daily(SOUND, 0.6),
        "misled.monitor": misled,
        "strict.monitor": daily(SOUND, first=6, require=0.999),
        "new.monitor": sg.Monitor(leaflet_of()),
    }
    for name, monitor in monitors.items():
        monitor.save(folder / name)
    (folder / "cut.monitor").write_bytes((folder / "sound.monitor").read_bytes()[:500])
    (folder / "emptied.monitor").touch()
    leaflet_of().save(folder / "model.leaflet")
    monitors["sound.monitor"].write_jsonl(folder / "windows.jsonl")
    return folder


def seen(*paths, days=None, now=NOW):
    found = Overview.of(monitor_files(paths), days, now).to_dict()
    return {one["name"]: one for one in found["monitors"]}


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["overview", *map(str, arguments)])
    return stopped.value.code, *capsys.readouterr()


def test_the_worst_come_first_and_an_unreadable_one_hides_nothing(fleet):
    found = seen(fleet, fleet / "sound.monitor", fleet / "gone.monitor")
    assert [(name, one["status"]) for name, one in found.items()][:-2] == [
        ("wrecked", "alarm"),
        ("silent and broken", "alarm"),
        ("worn", "alarm"),
        ("strict", "reject"),
        ("misled", "bad labels"),
        ("cut", "unreadable"),
        ("emptied", "unreadable"),
        ("gone", "unreadable"),
        ("silent", "quiet"),
        ("new", "no estimate"),
    ]
    assert set(list(found)[-2:]) == {"sound", "recovered"}
    assert found["cut"].keys() == found["sound"].keys()
    assert "is missing" in found["gone"]["error"] and "cut.monitor" in found["cut"]["error"]


def test_each_has_its_trend_and_its_last_alarm(fleet):
    found, history = seen(fleet), History.load(fleet / "worn.monitor")
    assert [point["value"] for point in found["worn"]["trend"]] == [one.accuracy for one in history.windows]
    last = {"window": "2024-03-06", "message": history.alarms[-1].message, "fall_began": "2024-03-05"}
    assert last.items() <= found["worn"]["last_alarm"].items()
    assert found["recovered"]["last_alarm"]["window"] == "2024-03-05"
    assert found["sound"]["last_alarm"] is None


def test_quiet_goes_by_the_rows_times_though_the_file_is_fresh(fleet):
    def quiet(**options):
        return {name for name, one in seen(fleet, **options).items() if one["quiet"]}

    assert quiet() == {"silent", "silent and broken"}
    assert quiet(days=5) == set()
    assert "sound" not in quiet(now=NOW + timedelta(days=1)) and "sound" in quiet(now=NOW + timedelta(days=2))


def test_a_window_with_no_rows_is_quiet_at_once(tmp_path):
    daily(SOUND, None, first=5).save(tmp_path / "a.monitor")
    assert seen(tmp_path)["a"]["status"] == "quiet"


def test_without_times_quiet_goes_by_the_file(tmp_path):
    monitor_of().save(path := tmp_path / "a.monitor")
    os.utime(path, (0, time.time() - 3 * 86400))
    assert [seen(path, days=days, now=None)["a"]["quiet"] for days in (None, 2)] == [False, True]
    os.utime(path, (0, time.time() - 8 * 86400))
    assert seen(path, now=None)["a"]["quiet"]


def test_monitors_of_one_name_are_told_apart_and_an_empty_folder_shows(fleet, tmp_path):
    shutil.copy(fleet / "sound.monitor", tmp_path)
    (tmp_path / "lost").mkdir()
    found = seen(fleet / "sound.monitor", tmp_path / "sound.monitor", tmp_path / "lost")
    assert set(found) == {"lost", str(fleet / "sound.monitor"), str(tmp_path / "sound.monitor")}
    assert found["lost"]["status"] == "unreadable"


def test_the_command_writes_the_page_and_changes_no_monitor(fleet, tmp_path, capsys):
    before = {path: path.read_bytes() for path in fleet.rglob("*") if path.is_file()}
    status, printed, _ = run(capsys, fleet, "-o", tmp_path / "page.html", "--json")
    assert status == 0 and json.loads(printed)["counts"]["alarm"] == 3
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<article") == 11
    assert run(capsys, fleet, "-o", tmp_path / "page.html")[1].startswith("wrecked ")
    assert before == {path: path.read_bytes() for path in fleet.rglob("*") if path.is_file()}


def test_bad_input_writes_nothing(fleet, tmp_path, capsys):
    page = tmp_path / "page.html"
    for arguments, message in [
        ([tmp_path, "-o", page], "found none"),
        ([tmp_path / "typo", "-o", page], "found none"),
        ([fleet, "-o", page, "--quiet-after", "nan"], "--quiet-after"),
        ([fleet, "-o", fleet / "emptied.monitor"], "also an input"),
        ([fleet, "-o", fleet / "model.leaflet"], "leaflet"),
    ]:
        status, _, error = run(capsys, *arguments)
        assert status == 2 and message in error and not page.exists()


def test_a_monitor_of_the_release_is_shown():
    found = seen(Path(__file__).parents[1] / "fixtures")
    assert found and all(one["trend"] for one in found.values())


def test_the_page_is_offline_fits_a_phone_and_keeps_names_as_text(fleet, tmp_path, open_tab):
    name = "<img src=x onerror=alert(1)> {{7*7}} " + "w" * 70
    monitor_of(AWKWARD, falls=True, names=AWKWARD[3:0:-1]).save(tmp_path / f"{name}.monitor")
    (tmp_path / "<b>&amp;.monitor").write_text('{"kind": "<script>alert(1)</script>"}')
    page = tmp_path / "page.html"
    page.write_text(Overview.of(monitor_files([fleet, tmp_path]), None, NOW).html(AWKWARD[0]), "utf-8")
    tab = open_tab(page.as_uri(), width=340)
    assert not tab.errors and not tab.requests_outside(page.as_uri()) and not tab.scrolls_sideways()
    assert tab.page.locator("script, img").count() == 0
    assert {name, "<b>&amp;"} <= set(tab.page.locator("h2").all_inner_texts())
    card = tab.page.locator("article", has_text="silent and broken").inner_text()
    assert "Quiet" in card and "last rows were on 2024-03-02" in card and "fall began on 2024-03-02" in card


@pytest.mark.parametrize(
    ("values", "falls"),
    [
        ("90 89 91 90 70! 71!", [(4, [4, 5])]),
        ("90 89 91 90 82 83 81 80! 81!", [(4, [7, 8])]),
        ("80 81 80 79 80 70!", [(5, [5])]),
        ("90 90 - 80! 81 80! 90 89 75!", [(3, [3, 5]), (8, [8])]),
        ("90 90 90 95! 96!", [(3, [3, 4])]),
        ("70! 70!", [(0, [0, 1])]),
        ("90 80 90", []),
    ],
)
def test_a_fall_begins_where_the_estimates_step_down(values, falls):
    found = falls_of(history_with(values))
    assert [(fall.began.number, [one.number for one in fall.alarms]) for fall in found] == falls
    assert all(("or earlier" in fall.sentence) == (fall.began.number == 0) for fall in found)


def test_the_day_is_found_in_noise():
    random, errors = np.random.default_rng(0), []
    for _ in range(100):
        values = [f"{value:.2f}" for value in random.normal(np.repeat([90, 85], [30, 6]), 1)]
        errors.append(falls_of(history_with(" ".join(values) + "!"))[0].began.number - 30)
    assert np.mean(np.equal(errors, 0)) >= 0.9


@pytest.mark.parametrize(("more", "left_out"), [(3, ""), (28, ""), (40, "leaves out 12 earlier alarms")])
def test_the_report_lists_every_alarm_or_counts_the_rest(more, left_out):
    history = history_with("90 90 70! 70! 90 90 90 82 81" + " 80!" * more)
    report = sg.report(leaflet_of(), history=history)
    section = report.html.partition('id="alarms"')[2].partition("</section>")[0]
    listed = re.findall(r"<li>Alarm in ([\d-]+)", section)
    assert listed == [window.name for window in reversed(history.alarms)][:30]
    assert left_out in section and ("leaves out" in section) == bool(left_out)
    began = "The fall began on 2024-01-08, judging by the estimates, and first raised an alarm on 2024-01-10."
    assert began in section and began in report.markdown
    assert ("began on 2024-01-03." in section) == (more < 40)
