"""The everyday benchmark's classification cases: table models that meet another year, region or site.

    python -m benchmarks.everyday [FAMILY ...]

fills the cache ahead of time. The data is read from `../shared/everyday`, or from `$SHIFTGAUGE_EVERYDAY`.
"""

import os
import runpy
import sys
import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

import shiftgauge as sg
from benchmarks.cases import CACHE, CHECKOUT, Case, Domain
from shiftgauge.core.classes import encode

ROOT = Path(os.environ.get("SHIFTGAUGE_EVERYDAY", CHECKOUT.parent / "shared" / "everyday"))
_KINDS = ("boosting", "forest", "linear")


@cache
def _loaders():
    return runpy.run_path(str(ROOT / "cases.py"))


@dataclass
class EverydayCase(Case):
    benchmark = "everyday"
    task: str = "classification"
    ordered: bool = False
    rare: object = None
    threshold: float | None = None

    def rows(self, domain):
        return _loaders()["rows"](ROOT, vars(self), domain)

    def _fitted(self, seed):
        with warnings.catch_warnings(action="ignore"):
            return _loaders()["fitted"](ROOT, vars(self), seed)

    @cached_property
    def models(self):
        models = [self._fitted(seed) for seed in (0, 1)]
        if self.threshold is None:
            return models
        flagging = {"threshold": self.threshold, "pos_label": self.rare, "response_method": "predict_proba"}
        source = self.rows(self.source)
        return [FixedThresholdClassifier(FrozenEstimator(model), **flagging).fit(*source) for model in models]

    def other_kinds(self):
        """The logs of the other kinds of model on the same tables: the source's, and then the targets'."""
        for kind in _KINDS:
            if self.model in _KINDS and kind != self.model:
                yield kind, replace(self, model=kind)._logs(self.domain(self.source))

    def _logs(self, like):
        path = CACHE / "predictions" / f"{self.family}-{self.source}-{self.model}-logs.npz"
        names, classes = [self.source, *self.targets], like.predictions.classes
        if not path.exists():
            model = self._fitted(0)
            np.savez(path, **{name: model.predict_proba(self.rows(name)[0]) for name in names})
        scores = dict(np.load(path))
        logs = [
            Domain(name, sg.Predictions(probabilities=scores[name], classes=classes), labels)
            for name in names
            for labels in [encode(self.rows(name)[1], classes)[0]]
        ]
        if self.threshold is None:
            return logs
        # Each kind of model flags as many of the source's rows.
        rare = classes.index(str(self.rare))
        threshold = np.quantile(scores[self.source][:, rare], np.mean(like.predictions.decisions != rare))
        return [log.flagging(rare, threshold) for log in logs]


def cases(families=None):
    listed = [EverydayCase(modality=None, **case) for case in _loaders()["listed"](ROOT, "classification")]
    return [case for case in listed if not families or case.family in families]


if __name__ == "__main__":
    for case in cases(sys.argv[1:]):
        kinds = [kind for kind, _ in case.other_kinds()]
        print(case.family, case.source, repr(case.logged_leaflet), len(case.domains), *kinds, flush=True)
