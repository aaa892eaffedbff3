"""The benchmark of severe shifts, with each source's leaflets and each target's predictions.

    python -m benchmarks.cases [FAMILY ...]

fills the cache ahead of time; any other benchmark fills it as it goes. Network outputs are kept by the
bytes of their input, so after a change to the signals, delete `.cache/leaflets` and little runs again.
The data is read from `../shared/benchmark`, or from `$SHIFTGAUGE_BENCHMARK`.
"""

import hashlib
import io
import json
import os
import runpy
import sqlite3
import sys
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

import shiftgauge as sg
from shiftgauge.core.classes import UNKNOWN, encode
from shiftgauge.models.base import Hardware
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.preprocessing import Preprocessing

CHECKOUT = Path(__file__).resolve().parents[1]
ROOT = Path(os.environ.get("SHIFTGAUGE_BENCHMARK", CHECKOUT.parent / "shared" / "benchmark"))
CACHE = Path(os.environ.get("SHIFTGAUGE_CACHE", CHECKOUT / ".cache"))
IMAGE_FAMILIES = ("digits", "pacs", "blood")


@cache
def _loaders():
    return runpy.run_path(str(ROOT / "cases.py"))


class CachedNetwork:
    """An ONNX file as a function that remembers its answers on disk."""

    def __init__(self, path, modality):
        self.model = OnnxModel(path, modality, Preprocessing(), Hardware(threads=1))
        self.file = CACHE / "outputs" / f"{path.parent.name}-{path.stem}.sqlite"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.store = sqlite3.connect(self.file, timeout=60, isolation_level=None, check_same_thread=False)
        self.store.executescript(
            "PRAGMA synchronous=OFF; CREATE TABLE IF NOT EXISTS outputs (key PRIMARY KEY, value)"
        )

    def __call__(self, batch):
        key = hashlib.sha256(np.ascontiguousarray(batch)).digest()
        if found := self.store.execute("SELECT value FROM outputs WHERE key = ?", [key]).fetchone():
            stream = io.BytesIO(found[0])
            return np.load(stream), np.load(stream)
        outputs, stream = self.model(batch), io.BytesIO()
        np.save(stream, outputs.scores)
        np.save(stream, outputs.features)
        self.store.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?)", [key, stream.getvalue()])
        return outputs.scores, outputs.features


@dataclass
class Domain:
    """One model's predictions on one labelled data set. The labels are class numbers, for scoring only."""

    name: str
    predictions: sg.Predictions
    labels: np.ndarray

    @property
    def accuracy(self):
        return float((self.predictions.decisions == self.labels).mean())

    @property
    def shares(self):
        counts = np.bincount(self.labels[self.labels != UNKNOWN], minlength=len(self.predictions.classes))
        return counts / counts.sum()

    @property
    def names(self):
        """The labels as a user has them."""
        return np.array([*self.predictions.classes, "another class"])[self.labels]

    def flagging(self, place, threshold):
        """With one of two classes decided above a probability."""
        decisions = np.where(self.predictions.probabilities[:, place] > threshold, place, 1 - place)
        return Domain(self.name, self.predictions._with(decisions=decisions, decided=True), self.labels)

    def take(self, rows):
        return Domain(self.name, self.predictions.take(rows), self.labels[rows])

    def given(self, tier):
        """What a user has with both models ("pair"), with one ("model"), or with a log ("scores")."""
        if tier == "pair":
            return self.predictions
        removed = {"second": None} if tier == "model" else {"second": None, "features": None, "views": None}
        return self.predictions._with(**removed)


@dataclass
class Case:
    benchmark = "severe"
    family: str
    modality: str
    model: str
    source: str
    targets: list

    def rows(self, domain):
        return _loaders()["rows"](ROOT, vars(self), domain)

    @cached_property
    def models(self):
        if self.model == "onnx":
            return [
                CachedNetwork(ROOT / self.family / f"{self.source}-{seed}.onnx", self.modality)
                for seed in "ab"
            ]
        with warnings.catch_warnings(action="ignore"):
            return [_loaders()["fitted"](ROOT, vars(self), seed) for seed in (0, 1)]

    def cached_leaflet(self, name, fit):
        path = CACHE / "leaflets" / f"{self.family}-{self.source}-{name}.leaflet"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            fit().save(path)
        return sg.load(path)

    @cached_property
    def leaflet(self):
        """Fitted with both models. Without the second one's predictions it is the first one's leaflet.

        Its stress tests start with the default's, for one model or two: see `readings.under_default_budget`.
        """
        return self.cached_leaflet(
            "pair",
            lambda: sg.fit(self.models[0], *self.rows(self.source), second_model=self.models[1], budget=120),
        )

    @cached_property
    def logged_leaflet(self):
        """Fitted on the scores alone."""
        source = self.domain(self.source)
        return self.cached_leaflet("scores", lambda: sg.fit_predictions(source.given("scores"), source.names))

    def domain(self, name):
        """The source or one of its targets."""
        path = CACHE / "predictions" / f"{self.family}-{self.source}-{name}.npz"
        classes = self.leaflet.classes
        if not path.exists():
            x, y = self.rows(name)
            found = self.leaflet.predict(self.models[0], x, second_model=self.models[1])
            parts = {"logits": found.log_probabilities, "second": found.second.log_probabilities}
            parts |= {"features": found.features, "views": found.views, "labels": encode(y, classes)[0]}
            if found.decided:
                parts |= {"decisions": found.decisions, "second decisions": found.second.decisions}
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **{name: part for name, part in parts.items() if part is not None})
        parts = dict(np.load(path))
        labels = parts.pop("labels")
        second = sg.Predictions(logits=parts.pop("second"), decisions=parts.pop("second decisions", None))
        return Domain(name, sg.Predictions(**parts, second=second).aligned(classes), labels)

    def other_kinds(self):
        return ()

    @cached_property
    def domains(self):
        return [self.domain(name) for name in self.targets]


def cases(families=None):
    listed = [Case(**case) for case in json.loads((ROOT / "cases.json").read_text())]
    return [case for case in listed if not families or case.family in families]


if __name__ == "__main__":
    for case in cases(sys.argv[1:]):
        print(case.family, case.source, repr(case.logged_leaflet), len(case.domains), "targets", flush=True)
