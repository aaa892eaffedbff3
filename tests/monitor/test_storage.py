import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shiftgauge as sg
from shiftgauge.monitor import History

FIXTURES = Path(__file__).parents[1] / "fixtures"

# It stops in the middle of its second save: the lock is held and the new file is not yet in place.
DOOMED = """
import os, sys, time
import shiftgauge as sg
leaflet, state, *batches = sys.argv[1:]
for batch in batches:
    with sg.Monitor.editing(state, sg.load(leaflet), window=500) as monitor:
        monitor.add_predictions(batch, ids="id", labels="truth")
    os.fsync = lambda _: (print("saving", flush=True), time.sleep(60))
"""

WRITER = """
import sys
import numpy as np, shiftgauge as sg
leaflet, rng = sg.load(sys.argv[1]), np.random.default_rng(int(sys.argv[3]))
sg.Monitor(leaflet)
print("ready", flush=True)
sys.stdin.readline()
for _ in range(20):
    with sg.Monitor.editing(sys.argv[2], leaflet, window=1000) as monitor:
        monitor.add_predictions(sg.Predictions(logits=rng.normal(size=(10, 2))), labels=["cat"] * 10)
"""


def test_a_killed_monitor_resumes_as_if_unbroken(leaflet, leaflet_path, table, tmp_path):
    state, batches = tmp_path / "m", [tmp_path / f"{n}.csv" for n in range(3)]
    for n, path in enumerate(batches):
        table(700, n, fallen=n > 0, first_id=700 * n).to_csv(path, index=False)
    command = [sys.executable, "-c", DOOMED, leaflet_path, state, *batches]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "saving\n"
        process.kill()
    assert [window.rows for window in History.load(state).windows] == [500, 200]
    unbroken = sg.Monitor(leaflet, window=500)
    for path in batches:
        unbroken.add_predictions(path, ids="id", labels="truth")
        with sg.Monitor.editing(state, leaflet) as resumed:
            resumed.add_predictions(path, ids="id", labels="truth")
    assert unbroken.history.alarms
    assert History.load(state) == unbroken.history


def test_two_processes_take_turns(leaflet_path, tmp_path):
    command, pipe = [sys.executable, "-c", WRITER, leaflet_path, tmp_path / "m"], subprocess.PIPE
    writers = [subprocess.Popen([*command, seed], stdin=pipe, stdout=pipe, text=True) for seed in "01"]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 2
    for writer in writers:
        print(file=writer.stdin, flush=True)
    for writer in writers:
        writer.communicate()
    [window] = History.load(tmp_path / "m").windows
    assert (window.rows, window.labelled) == (400, 400)


def test_a_full_disk_leaves_the_file_whole_and_the_rows_in_memory(leaflet, table, tmp_path):
    resource, path = pytest.importorskip("resource"), tmp_path / "m"
    monitor = sg.Monitor(leaflet, window=1000)
    monitor.add_predictions(table(30, 0))
    monitor.save(path)
    monitor.add_predictions(table(500, 1))
    before, limits = {file: file.read_bytes() for file in tmp_path.iterdir()}, resource.RLIMIT_FSIZE
    # The system itself stops the write part of the way through.
    soft, hard = resource.getrlimit(limits)
    resource.setrlimit(limits, (path.stat().st_size, hard))
    try:
        with pytest.raises(sg.InputError, match="Nothing was changed"):
            monitor.save(path)
    finally:
        resource.setrlimit(limits, (soft, hard))
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    monitor.save(path)
    assert History.load(path).windows[0].rows == 530


def test_threads_take_turns(leaflet, table, tmp_path):
    def write(seed):
        with sg.Monitor.editing(tmp_path / "m", leaflet, window=1000) as monitor:
            monitor.add_predictions(table(30, seed))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
    assert History.load(tmp_path / "m").windows[0].rows == 240


def test_a_save_never_overwrites_what_it_has_not_seen(leaflet, table, tmp_path):
    sg.Monitor(leaflet).save(tmp_path / "m")
    first, second = (sg.Monitor.load(tmp_path / "m", leaflet) for _ in range(2))
    for seed in range(2):
        first.add_predictions(table(30, seed))
        first.save(tmp_path / "m")
    for other in (second, sg.Monitor(leaflet)):
        with pytest.raises(sg.InputError, match="another program"):
            other.save(tmp_path / "m")
    assert History.load(tmp_path / "m") == first.history


def test_another_leaflet_other_settings_and_a_damaged_file_are_refused(leaflet, table, tmp_path):
    path, source = tmp_path / "m", table(100, 0)
    sg.Monitor(leaflet, window=50).save(path)
    with pytest.raises(sg.InputError, match="another leaflet"):
        sg.Monitor.load(path, sg.fit_predictions(source, source["truth"], budget=5))
    with (
        pytest.raises(sg.InputError, match="window=50, not 60"),
        sg.Monitor.editing(path, leaflet, window=60),
    ):
        pass
    path.write_text(path.read_text()[:-40])
    with pytest.raises(sg.InputError, match="truncated"):
        sg.Monitor.load(path, leaflet)


def test_format_1_still_resumes():
    leaflet = sg.load(FIXTURES / "monitor-format-1.leaflet")
    monitor = sg.Monitor.load(FIXTURES / "monitor-format-1.monitor", leaflet)
    monitor.label(["fox"], ids=["r0"])
    monitor.close()
    found = [(window.name, window.status, window.rows, window.labelled) for window in monitor.history.windows]
    assert found == [
        ("2024-01-01", "alarm", 300, 11),
        ("2024-01-02", "no data", 0, 0),
        ("2024-01-03", "no alarm", 30, 0),
    ]


def test_ten_times_the_rows_take_little_more_memory(leaflet, table):
    def peak(batches):
        monitor = sg.Monitor(leaflet, window=10**9, keep_rows=20_000)
        rows = sg.read_predictions(table(20_000, 0)).predictions
        tracemalloc.start()
        try:
            for number in range(batches):
                monitor.add_predictions(rows, batch_id=number)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < 1.5 * peak(3)
