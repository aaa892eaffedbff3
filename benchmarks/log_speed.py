"""Processor time and peak memory of reading each layout of log, and what its input columns add.

python -m benchmarks.log_speed. Each size is a fresh process that keeps every row of a CSV file.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import shiftgauge as sg
from benchmarks.tables import show

SIZES, TAGS, WIDE = (2_000, 250_000, 1_000_000), 10, (200_000, 100)
# The peak of getrusage would include this process's, from which the child is forked.
_READ = """
import re, sys, time
import numpy, pandas
start = time.process_time()
import shiftgauge
shiftgauge.read_predictions(sys.argv[1])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(f"{time.process_time() - start:.2f} s, {int(peak) // 1024} MB")
"""


def scores(rng, rows):
    p = rng.random(rows).round(4)
    return {"p_yes": p, "label": np.where(rng.random(rows) < p, "yes", "no")}


def values(rng, rows):
    return {"prediction": rng.normal(size=rows).round(4), "label": rng.normal(size=rows).round(4)}


def tag_columns(rng, rows):
    chances = {f"p_t{tag}": rng.random(rows).round(4) for tag in range(TAGS)}
    return chances | {f"label{name[1:]}": (rng.random(rows) < p).astype(int) for name, p in chances.items()}


def tag_cells(rng, rows):
    table = pl.DataFrame(tag_columns(rng, rows))
    tags = (pl.when(pl.col(f"label_t{tag}") == 1).then(pl.lit(f"t{tag}")) for tag in range(TAGS))
    return table.select("^p_.*$", label=pl.concat_str(*tags, separator="|", ignore_nulls=True))


def answers(rng, rows):
    said, label = rng.choice(["Yes.", "no", "I can't say"], rows), rng.choice(["yes", "no"], rows)
    return {"answer": said, "confidence": rng.random(rows).round(4), "label": label}


def reading(layout, rows, path):
    pl.DataFrame(layout(np.random.default_rng(0), rows)).write_csv(path)
    return subprocess.check_output([sys.executable, "-c", _READ, path], text=True).strip()


def estimating(path):
    """The same estimate from a wide log, by leaflets with and without its input columns."""
    rng, (rows, width) = np.random.default_rng(0), WIDE
    table = pl.DataFrame(scores(rng, rows) | {f"x{n}": rng.normal(size=rows).round(3) for n in range(width)})
    table.write_csv(path)
    for name, inputs in (("Without causes", []), ("With causes", None)):
        leaflet, times = sg.fit_predictions(table[:2000], inputs=inputs, budget=5), []
        for _ in range(3):
            start = time.process_time()
            leaflet.estimate_predictions(path)
            times.append(time.process_time() - start)
        yield name, {"Time": f"{min(times):.2f} s"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.csv")
        layouts = scores, values, tag_cells, tag_columns, answers
        found = {each.__name__: {f"{n:,}": reading(each, n, log) for n in SIZES} for each in layouts}
        show("Reading, after NumPy and pandas are imported", found, "Layout")
        show(f"An estimate from {WIDE[0]:,} rows with {WIDE[1]} input columns", dict(estimating(log)), "")
