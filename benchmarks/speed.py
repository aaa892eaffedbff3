"""The speed targets, as ratios from one run. Times are processor seconds on one thread, the least of a few.

python -m benchmarks.speed [commands] [classes] [memory]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scale import apart, write_log

_COMMAND = sys.executable, "-m", "shiftgauge"
_FIT = "fit", "--predictions", "source.csv", "-o", "model.leaflet", "--quiet"
_ESTIMATE = "estimate", "model.leaflet", "--predictions", "new.csv"
_IN_PROCESS = """
import sys, time
import shiftgauge as sg
def seconds(name):
    source, new = (sg.read_predictions(f"{name}-{part}.parquet") for part in ("source", "new"))
    start = time.process_time()
    leaflet = sg.fit_predictions(source)
    fitted = time.process_time()
    leaflet.estimate_predictions(new)
    return fitted - start, time.process_time() - fitted
seconds(2)  # Imports are not counted.
print(*seconds(100), *seconds(400))
"""


def used(folder, *command):
    """A whole process's seconds, peak gigabytes and output."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        output.seek(0)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, output.read()


def line(work, found, against, target):
    print(f"| {work} | {found:.2f} s | {against:.2f} s | {found / against:.1f}× | {target}× |", flush=True)


def commands(folder):
    for seed, name in enumerate(["source.csv", "new.csv"]):
        apart(write_log, folder / name, 2000, 10, seed)
    jobs = (sys.executable, "-c", "import numpy, pandas"), (*_COMMAND, *_FIT), (*_COMMAND, *_ESTIMATE)
    imports, fit, estimate = map(
        min, zip(*([used(folder, *job)[0] for job in jobs] for _ in range(3)), strict=True)
    )
    line("`estimate` on 2,000 logged rows, over importing NumPy and pandas", estimate, imports, 3.3)
    line("`fit` on the same", fit, imports, 5.5)


def classes(folder):
    for count in (2, 100, 400):
        for seed, part in enumerate(["source", "new"]):
            apart(write_log, folder / f"{count}-{part}.parquet", 5000, count, seed)
    fit, estimate, wide_fit, wide_estimate = map(
        float, used(folder, sys.executable, "-c", _IN_PROCESS)[2].split()
    )
    line("A fit on 5,000 rows, 400 classes over 100", wide_fit, fit, 5)
    line("An estimate on the same", wide_estimate, estimate, 5)


def memory(folder):
    apart(write_log, folder / "wide.parquet", 50_000, 1000)
    for words in _FIT, _ESTIMATE:
        seconds, peak, _ = used(
            folder, *_COMMAND, *("wide.parquet" if ".csv" in word else word for word in words)
        )
        print(
            f"| `{words[0]}`, 1,000 classes on 50,000 rows | {seconds:.0f} s | | {peak:.2f} GB | 2 GB |",
            flush=True,
        )


PARTS = {"commands": commands, "classes": classes, "memory": memory}

if __name__ == "__main__":
    print("| Work | Time | Against | Measured | Target |\n|---|---|---|---|---|")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as name:
            PARTS[part](Path(name))
