"""A year of daily windows of 50,000 rows: time and memory, beside NannyML's on the same rows.

    python -m benchmarks.monitor_year [year] [nannyml] [job]

Times are of the processor, and leave out making the rows. `nannyml` needs PEERS_PYTHON: see peers.py.
"""

import inspect
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import shiftgauge as sg

DAYS, METRIC = 365, "precision:1"


def day(number, rows=50_000):
    rng = np.random.default_rng(number)
    truth = 1 * (rng.random(rows) < 0.03)
    scores = 1 / (1 + np.exp(-2.5 * (rng.normal(2.5 * truth) - 1.25) + np.log(0.97 / 0.03)))
    return pd.DataFrame({"p_1": scores, "prediction": 1 * (scores > 0.2), "truth": truth})


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


# It takes 30 days a call, which spares it most of its cost for each call.
_NANNYML = f"""
import resource, time, warnings
import nannyml, numpy as np, pandas as pd
warnings.simplefilter("ignore")
{inspect.getsource(day)}
{inspect.getsource(peak_megabytes)}
estimator = nannyml.CBPE(
    metrics=["accuracy", "precision", "recall"], y_true="truth", y_pred="prediction", y_pred_proba="p_1",
    chunk_size=50_000, problem_type="classification_binary",
).fit(day(1000))
spent = 0
for first in range(0, {DAYS}, 30):
    rows = pd.concat(map(day, range(first, min(first + 30, {DAYS}))), ignore_index=True).drop(columns="truth")
    start = time.process_time()
    estimator.estimate(rows)
    spent += time.process_time() - start
print(f"NannyML {{nannyml.__version__}}: {{spent:.0f}} s, peak {{peak_megabytes()}} MB")
"""


def logged(number):
    """With a time and an id for each row."""
    rows = day(number)
    return rows.assign(at=np.datetime64("2024-01-01") + number, id=number * len(rows) + rows.index)


def leaflet():
    source = day(1000)
    return sg.fit_predictions(source[["p_1", "prediction"]], source["truth"], budget=5, progress=False)


def timed(call, *arguments, **options):
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def show_year():
    monitor, spent = sg.Monitor(leaflet(), metric=METRIC, window="day"), 0
    with tempfile.TemporaryDirectory() as folder:
        for number in range(DAYS):
            spent += timed(monitor.add_predictions, logged(number), times="at", ids="id")
            if number + 1 in (60, 180, DAYS):
                monitor.save(path := Path(folder, "m"))
                size = path.stat().st_size / 1e6
                print(
                    f"Day {number + 1}: {spent:.0f} s, peak {peak_megabytes()} MB, file {size:.1f} MB",
                    flush=True,
                )
    print(f"{len(monitor.history.alarms)} alarms")


def show_nannyml():
    environment = os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
    subprocess.run([os.environ["PEERS_PYTHON"], "-c", _NANNYML], check=True, env=environment)


def show_job(days=42):
    """One day's work once the ledger is full: load, label the flagged rows of a week ago, add, save."""

    def work(monitor, number, late=7):
        flagged = logged(max(number - late, 0)).query("prediction == 1")
        rows, labels = logged(number), flagged["truth"]
        spent = timed(monitor.add_predictions, rows, times="at", ids="id")
        return spent + timed(monitor.label, labels, ids=flagged["id"])

    fitted = leaflet()
    monitor = sg.Monitor(fitted, metric=METRIC, window="day")
    for number in range(days):
        work(monitor, number)
    with tempfile.TemporaryDirectory() as folder:
        monitor.save(path := Path(folder, "m"))
        loading, working = timed(sg.Monitor.load, path, fitted), work(monitor, days)
        saving = timed(monitor.save, path)
        print(f"Loading {loading:.2f} s, a day and its labels {working:.2f} s, saving {saving:.2f} s")
    late = logged(days - 35).query("prediction == 0")
    print("Warnings for labels 35 days late:", monitor.label(late["truth"], ids=late["id"]).warnings)


if __name__ == "__main__":
    parts = {"year": show_year, "nannyml": show_nannyml, "job": show_job}
    for part in sys.argv[1:] or parts:
        parts[part]()
