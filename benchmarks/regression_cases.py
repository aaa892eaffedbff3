"""The everyday benchmark's regressions: each model's outputs on its source and targets, cached."""

import json
import os
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks import peers
from benchmarks.cases import CACHE
from benchmarks.everyday import ROOT, _loaders

FOLDER = CACHE / "regression"
_KINDS = ("boosting", "forest", "linear")
_DLE = """
import json, sys, time, warnings
import nannyml, pandas
warnings.simplefilter("ignore")
pandas.options.future.infer_string = False  # NannyML cannot read the strings of pandas 3.
for data, answer in zip(sys.argv[1::2], sys.argv[2::2]):
    table = pandas.read_csv(data, dtype={"domain": str})
    inputs = [name for name in table if name.startswith("x")]
    (_, source), *targets = table.groupby("domain", sort=False)
    start = time.process_time()
    estimator = nannyml.DLE(
        feature_column_names=inputs, y_pred="value", y_true="truth", metrics=["mae"], chunk_number=1
    ).fit(source.reset_index(drop=True))
    found, start = {"fit": time.process_time() - start, "targets": {}}, time.process_time()
    for name, rows in targets:
        result = estimator.estimate(rows.drop(columns="truth").reset_index(drop=True))
        row = result.filter(period="analysis").to_df().iloc[0]["mae"]
        parts = {"value": "value", "low": "lower_confidence_boundary", "high": "upper_confidence_boundary"}
        found["targets"][name] = {part: float(row[theirs]) for part, theirs in parts.items()}
    with open(answer, "w") as file:
        json.dump(found | {"estimate": time.process_time() - start}, file)
"""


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
        path = FOLDER / f"{self.family}-{self.source}-{self.model}.npz"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            models, names = [self.fitted(seed) for seed in (0, 1)], [self.source, *self.targets]
            np.savez(path, **{name: [one.predict(self.rows(name)[0]) for one in models] for name in names})
        return dict(np.load(path))

    def log(self, domain):
        inputs, truths = self.rows(domain)
        return Log(*self._outputs[domain], inputs, truths.astype(float))

    def _table(self, domain):
        log = self.log(domain)
        inputs = log.inputs.set_axis([f"x{place}" for place in range(log.inputs.shape[1])], axis=1)
        return inputs.assign(domain=domain, value=log.values, truth=log.truths)

    @property
    def _peer_file(self):
        return FOLDER / f"{self.family}-{self.source}-dle.json"

    def dle(self):
        """NannyML's answers and processor seconds, or None if it is not at hand."""
        if not self._peer_file.exists() and "PEERS_PYTHON" in os.environ:
            with tempfile.TemporaryDirectory() as folder:
                files = {f"{folder}/{number}.csv": case for number, case in enumerate(cases())}
                for name, case in files.items():
                    pd.concat(map(case._table, [case.source, *case.targets])).to_csv(name, index=False)
                peers._run(_DLE, *(one for name, case in files.items() for one in (name, case._peer_file)))
        return json.loads(self._peer_file.read_text()) if self._peer_file.exists() else None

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
