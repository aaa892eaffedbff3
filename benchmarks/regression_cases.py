"""The everyday benchmark's regressions: each model's outputs on its source and targets, cached."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import shiftgauge as sg
from benchmarks.cases import CACHE
from benchmarks.everyday import ROOT, _loaders

_KINDS = ("boosting", "forest", "linear")


class Log(NamedTuple):
    values: Any
    second: Any
    inputs: Any
    truths: Any

    def predictions(self, inputs=True, second=False):
        other = sg.Predictions(values=self.second) if second else None
        return sg.Predictions(values=self.values, inputs=self.inputs if inputs else None, second=other)

    def take(self, rows):
        return Log(self.values[rows], self.second[rows], self.inputs.iloc[rows], self.truths[rows])


@dataclass
class RegressionCase:
    family: str
    task: str
    source: str
    ordered: bool
    targets: list
    model: str
    listed: bool = True
    """Whether this is the kind of model that the benchmark lists. The others serve only for learning."""

    def rows(self, domain):
        return _loaders()["rows"](ROOT, vars(self), domain)

    def fitted(self, seed=0):
        with warnings.catch_warnings(action="ignore"):
            return _loaders()["fitted"](ROOT, vars(self), seed)

    @cached_property
    def _outputs(self):
        path = CACHE / "regression" / f"{self.family}-{self.source}-{self.model}.npz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            models, names = [self.fitted(seed) for seed in (0, 1)], [self.source, *self.targets]
            np.savez(path, **{name: [one.predict(self.rows(name)[0]) for one in models] for name in names})
        return dict(np.load(path))

    def log(self, domain):
        inputs, truths = self.rows(domain)
        return Log(*self._outputs[domain], inputs, truths.astype(float))

    def harmless(self, count=4):
        """Half the source, and parts of its other half: each is one side of one input's median."""
        rng, source = np.random.default_rng(0), self.log(self.source)
        fitted, rest = map(source.take, np.array_split(rng.permutation(len(source.truths)), 2))
        parts = {}
        for name in rng.permutation(rest.inputs.columns):
            ranks = rest.inputs[name].rank(method="dense").fillna(0).to_numpy()
            inside = (ranks > np.median(ranks)) ^ (rng.random() < 0.5)
            if 0.25 < inside.mean() < 0.75 and len(parts) < count:
                parts[str(name)] = rest.take(inside)
        return fitted, parts


def cases(other_kinds=False):
    listed = [RegressionCase(**case) for case in _loaders()["listed"](ROOT, "regression")]
    others = [
        replace(one, model=kind, listed=False) for one in listed for kind in _KINDS if kind != one.model
    ]
    return listed + others * other_kinds
