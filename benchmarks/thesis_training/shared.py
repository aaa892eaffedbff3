"""Data, networks, the cache of runs, and means with their standard errors."""

import json
import time
from functools import cache, wraps

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import CACHE, ROOT
from shiftgauge import training
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.storage.files import write_atomically

SEEDS = (0, 1, 2)
SECONDS = []
# MNIST-C's fifteen, under this project's names.
CORRUPTIONS = (
    *("shot_noise", "glass_blur", "shear", "brightness", "stripe"),
    *("impulse_noise", "motion_blur", "scale", "fog", "dotted_line"),
    *("spatter", "rotate", "translate", "zigzag", "edges"),
)


@cache
def rows(name, side=None):
    with np.load(ROOT / f"{name}.npz") as file:
        return resized(file["x"], side), file["y"]


def resized(images, side):
    return Preprocessing().pixels(images, side and (side, side))


@cache
def corrupted(name, shift, count, side=None):
    x, y = rows(name, side)
    return sg.shifts.apply(shift, x[:count], severity=3, seed=0), y[:count]


def digit_network():
    """About the size of the thesis's LeNet-5, and like it without batch norm."""
    return training.small_network((1, 28, 28), 10, width=8, batch_norm=False)


def cached(run):
    """Keep what `run(*arguments)` returns, a dictionary, with the CPU time that it took."""

    @wraps(run)
    def remembered(*arguments):
        # The module's sizes are part of the name, so that a change to them runs afresh.
        sizes = [size for name, size in run.__globals__.items() if name.isupper() and isinstance(size, int)]
        name = "-".join([run.__module__.rpartition(".")[2], *map(str, [*sizes, *arguments])])
        path = CACHE / "thesis_training" / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            start = time.process_time()
            write_atomically(
                path, json.dumps({"result": run(*arguments), "cpu": time.process_time() - start})
            )
        found = json.loads(path.read_text())
        SECONDS.append(found["cpu"])
        return found["result"]

    return remembered


def over_seeds(run, *arguments, seeds=SEEDS):
    """A row for each seed."""
    return pd.DataFrame([run(*arguments, seed) for seed in seeds])


def with_error(table, scale=100, digits=1, signed=False):
    means, errors = scale * table.mean(), scale * table.sem()
    sign = "+" if signed else ""
    return {
        name: f"{means[name]:{sign}.{digits}f} ± {errors[name]:.{digits}f}".replace("-", "−")
        for name in table
    }
