"""Large inputs. Each figure is of a whole process: its seconds on the clock, and its peak memory.

    python -m benchmarks.scale [million] [tenfold] [classes] [help]

NannyML's row needs `PEERS_PYTHON`, as `benchmarks/peers.py` describes.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

COMMAND = Path(sys.executable).with_name("shiftgauge")
_PEER_PROGRAM = """
import nannyml, pandas, warnings
warnings.simplefilter("ignore")
source, new = pandas.read_parquet("source.parquet"), pandas.read_parquet("new.parquet")
nannyml.CBPE(
    metrics=["accuracy"], y_true="label", y_pred="prediction", chunk_number=1,
    y_pred_proba={name[2:]: name for name in source if name.startswith("p_")},
    problem_type="classification_multiclass",
).fit(source).estimate(new)
"""
_OWN_PROGRAM = """
import shiftgauge as sg
sg.fit_predictions("source.parquet").estimate_predictions("new.parquet")
"""
_IMAGE_MODEL = "def model(images):\n    return images.reshape(len(images), 2, -1).mean(axis=2) / 5\n"


def write_log(path, rows, classes, seed=0):
    import duckdb
    import numpy as np
    import pandas as pd
    from scipy.special import softmax

    rng, names = np.random.default_rng(seed), np.array([f"c{number}" for number in range(classes)])
    labels, separation = rng.integers(classes, size=rows), np.sqrt(2 * np.log(classes)) + 0.5
    logits = rng.standard_normal((rows, classes), dtype=np.float32)
    logits[np.arange(rows), labels] += separation
    table = pd.DataFrame(softmax(separation * logits, axis=1), columns=names).add_prefix("p_")
    table = table.assign(label=names[labels], prediction=names[logits.argmax(axis=1)])
    relation = duckdb.from_df(table)
    (relation.write_csv if path.suffix == ".csv" else relation.write_parquet)(str(path))


def write_images(folder, rows):
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    for row in range(rows):
        image = rng.normal(100, 40, (16, 16, 3))
        image[row % 2 * 8 : row % 2 * 8 + 8] += 4
        (folder / str(row % 2)).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(image.clip(0, 255).astype(np.uint8)).resize((224, 224))
        picture.save(folder / str(row % 2) / f"{row}.jpg")


def apart(write, *arguments):
    """A child's peak memory starts at its parent's, so the files are made in another process."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, *arguments).result()


def cost(folder, *command, repeats=1):
    """The least seconds, and the peak megabytes."""
    runs = []
    for _ in range(repeats):
        start, environment = time.perf_counter(), os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 3, 4), command
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1000))
    return min(runs)


def line(name, found, against=None):
    cells = [f"{found[0]:.2f} s, {found[1]:,.0f} MB", "", ""]
    if against:
        cells[1:] = [
            f"{against[0]:.2f} s, {against[1]:,.0f} MB",
            f"{found[0] / against[0]:.2f}× the time, {found[1] / against[1]:.2f}× the memory",
        ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def million(folder):
    apart(write_log, folder / "source.parquet", 100_000, 10)
    apart(write_log, folder / "new.parquet", 1_000_000, 10, 1)
    peer = os.environ.get("PEERS_PYTHON")
    theirs = peer and cost(folder, Path(peer).absolute(), "-c", _PEER_PROGRAM, repeats=2)
    ours = cost(folder, sys.executable, "-c", _OWN_PROGRAM, repeats=2)
    line("Fit on 100,000 logged rows and estimate on a million, against NannyML", ours, theirs)


def tenfold(folder):
    (folder / "halves.py").write_text(_IMAGE_MODEL)
    jobs = {
        "fit": "fit --predictions {data} -o log.leaflet --quiet",
        "estimate": "estimate log.leaflet --predictions {data}",
        "monitor": "monitor log.leaflet {data} --window 20000 --state {data}.monitor --quiet",
    }
    for suffix in ("csv", "parquet"):
        names = [f"{rows}.{suffix}" for rows in (2_000_000, 200_000)]
        for name in names:
            apart(write_log, folder / name, int(name.partition(".")[0]), 10)
        _pairs(folder, jobs, names, f"2,000,000 logged rows in {suffix}, against 200,000")
    jobs = {
        "fit": "fit halves:model {data} -o images.leaflet --budget 5 --quiet",
        "estimate": "estimate images.leaflet {data} --model halves:model --quiet",
    }
    for rows in (30_000, 3000):
        apart(write_images, folder / str(rows), rows)
    _pairs(folder, jobs, ["30000", "3000"], "30,000 JPEG files of 224 pixels, against 3,000")


def _pairs(folder, jobs, names, title):
    for job, words in jobs.items():
        line(f"`{job}`, {title}", *(cost(folder, COMMAND, *words.format(data=n).split()) for n in names))


def classes(folder):
    apart(write_log, folder / "wide.parquet", 50_000, 1000)
    found = cost(folder, COMMAND, "fit", "--predictions", "wide.parquet", "-o", "wide.leaflet", "--quiet")
    line("`fit`, 1,000 classes and 50,000 logged rows", found)


def start_up(folder):
    numpy = cost(folder, sys.executable, "-c", "import numpy", repeats=10)
    line("`--help`, against importing NumPy", cost(folder, COMMAND, "--help", repeats=10), numpy)


PARTS = {"million": million, "tenfold": tenfold, "classes": classes, "help": start_up}

if __name__ == "__main__":
    print("| Work | shiftgauge | Against | Ratio |\n|---|---|---|---|")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as name:
            PARTS[part](Path(name))
