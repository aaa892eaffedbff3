"""The peers' own answers, from an environment of their own. They are cached, so this is needed once:

    python -m venv ../peers && ../peers/bin/pip install nannyml==0.13.1 ppi-python statsmodels
    PEERS_PYTHON=../peers/bin/python python -m benchmarks.peers

Without it, the benchmarks leave the peers out.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import CACHE

# For two classes NannyML's metrics are of the second, and otherwise macro means.
_NANNYML = """
import json, sys, warnings
import nannyml, pandas
warnings.simplefilter("ignore")
KINDS = ["accuracy", "roc_auc", "average_precision", "precision", "recall", "f1", "specificity"]
for data, answer in zip(sys.argv[1::2], sys.argv[2::2]):
    table = pandas.read_csv(data, dtype={"domain": str})
    columns = [name for name in table if name.startswith("p")]
    binary = len(columns) == 2
    if not binary:
        table[["label", "decision"]] = "p" + table[["label", "decision"]].astype(str)
    (_, source), *targets = table.groupby("domain", sort=False)
    found = {}
    try:
        estimator = nannyml.CBPE(
            metrics=KINDS, y_true="label", y_pred="decision", chunk_number=1,
            y_pred_proba="p1" if binary else {name: name for name in columns},
            problem_type="classification_binary" if binary else "classification_multiclass",
        ).fit(source[source.label != "p-1"].reset_index(drop=True))
        for name, rows in targets:
            result = estimator.estimate(rows.drop(columns="label").reset_index(drop=True))
            row = result.filter(period="analysis").to_df().iloc[0]
            parts = "value", "lower_confidence_boundary", "upper_confidence_boundary"
            found[name] = {kind: [float(row[kind, part]) for part in parts] for kind in KINDS}
    except nannyml.exceptions.NannyMLException as error:
        print("NannyML refused", answer, error, file=sys.stderr)
    with open(answer, "w") as file:
        json.dump(found, file)
"""
_PPI = """
import sys, warnings
import numpy
from ppi_py import ppi_mean_ci
warnings.simplefilter("ignore")
given, found = numpy.load(sys.argv[1]), []
for number in range(len(given.files) // 3):
    right, guesses, rows = (given[f"{part}{number}"] for part in ("right", "guesses", "rows"))
    rest = numpy.delete(guesses, rows)
    found.append(numpy.ravel(ppi_mean_ci(right, guesses[rows], rest, alpha=float(sys.argv[3]))))
numpy.save(sys.argv[2], found)
"""


def _run(program, *arguments):
    command = [os.environ["PEERS_PYTHON"], "-c", program, *map(str, arguments)]
    subprocess.run(command, check=True, env=os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"})


def _file(case):
    return CACHE / "nannyml" / f"{case.family}-{case.source}.json"


def _table(domain):
    scores = pd.DataFrame(domain.predictions.probabilities).add_prefix("p")
    return scores.assign(domain=domain.name, label=domain.labels, decision=domain.predictions.decisions)


def nannyml(cases):
    """CBPE's value, low and high by family, source, target and metric. Empty if it is not at hand."""
    if missing := [case for case in cases if not _file(case).exists()]:
        if "PEERS_PYTHON" not in os.environ:
            return {}
        (CACHE / "nannyml").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            files = [(Path(folder, f"{number}.csv"), _file(case)) for number, case in enumerate(missing)]
            for case, (data, _) in zip(missing, files, strict=True):
                pd.concat(map(_table, [case.domain(case.source), *case.domains])).to_csv(data, index=False)
            _run(_NANNYML, *(file for pair in files for file in pair))
    return {
        (case.family, case.source, target): metrics
        for case in cases
        for target, metrics in json.loads(_file(case).read_text()).items()
    }


def ppi(samples, level):
    """PPI++'s ends for each sample: which of its labelled rows are right, all the guesses, and those rows."""
    if "PEERS_PYTHON" not in os.environ:
        return None
    arrays = {
        f"{part}{number}": array
        for number, sample in enumerate(samples)
        for part, array in zip(("right", "guesses", "rows"), sample, strict=True)
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "given.npz"), **arrays)
        _run(_PPI, Path(folder, "given.npz"), Path(folder, "found.npy"), 1 - level)
        return np.load(Path(folder, "found.npy")).clip(0, 1)


if __name__ == "__main__":
    from benchmarks.readings import cases

    print(len(nannyml(cases())), "pairs have NannyML's answers")
