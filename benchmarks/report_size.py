"""The report's size and the command's time, start-up included, and the labelling page's time for a label.

python -m benchmarks.report_size
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.tables import show
from shiftgauge.labelling.controller import Action, PageController

CASES = ((1_000, 10), (1_000_000, 10), (20_000, 1000))
LABELS = 20


def scored(rng, rows, classes, noise):
    labels = rng.integers(classes, size=rows)
    logits = noise * rng.standard_normal((rows, classes), dtype=np.float32)
    logits[np.arange(rows), labels] += 1.5 + np.log10(classes)
    return sg.Predictions(logits=3 * logits), labels


def prepare(folder, rows, classes):
    """The labelled data has `rows` rows, and so has the new data that is estimated, audited and monitored."""
    rng = np.random.default_rng(0)
    leaflet = sg.fit_predictions(*scored(rng, rows, classes, 1.0), progress=False)
    leaflet.save(folder / "model.leaflet")
    new, labels = scored(rng, rows, classes, 1.2)
    (folder / "estimate.json").write_text(
        json.dumps(leaflet.estimate_predictions(new, require=0.7).to_dict())
    )
    audit = sg.Audit(new, require=0.7)
    drawn = audit.draw(200)
    audit.record(drawn, labels[drawn])
    audit.save(folder / "new.audit")
    monitor = sg.Monitor(leaflet, window=rows // 20)
    monitor.add_predictions(new)
    monitor.save(folder / "new.monitor")


def cost(folder, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "shiftgauge", "report", *arguments, "-o", "page.html"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0
    return {
        "Size": f"{(folder / 'page.html').stat().st_size / 1e6:.2f} MB",
        "Processor time": f"{usage.ru_utime + usage.ru_stime:.1f} s",
        "Wall time": f"{time.perf_counter() - began:.1f} s",
    }


def label_cost(folder, rows):
    """One label saved, and the next row drawn and read from a file of ten columns."""
    table = pd.DataFrame(np.random.default_rng(0).integers(1000, size=(rows, 10))).add_prefix("x")
    table.to_csv(folder / "rows.csv", index=False)
    table.to_parquet(folder / "rows.parquet")
    times = {}
    for name in ("rows.csv", "rows.parquet"):
        page = PageController(folder / "new.audit", folder / name)
        row, began = page.act(Action(do="look", go_on=True))["row"], time.process_time()
        for _ in range(LABELS):
            row = page.act(Action(do="label", row=row, label="0", go_on=True))["row"]
        times[name] = f"{(time.process_time() - began) / LABELS * 1000:.0f} ms"
    return times


def main():
    reports, labels = {}, {}
    results = ["--estimate", "estimate.json", "--audit", "new.audit", "--monitor", "new.monitor"]
    for rows, classes in CASES:
        with tempfile.TemporaryDirectory() as name:
            prepare(Path(name), rows, classes)
            reports[f"{rows:,} rows, {classes:,} classes"] = cost(Path(name), "model.leaflet", *results)
            if classes == 10:
                labels[f"{rows:,} rows"] = label_cost(Path(name), rows)
    show("The report", reports)
    show("Processor time for a label", labels)


if __name__ == "__main__":
    main()
