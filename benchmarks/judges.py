"""What real language-model judges save in an audit, with ppi-python beside it.

    PEERS_PYTHON=../peers/bin/python python -m benchmarks.judges [--runs 60]

The pools are read from `../shared/judges`, or from `$SHIFTGAUGE_JUDGES`. Without `PEERS_PYTHON`, which is a
Python that has ppi-python, the peer is left out.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import CHECKOUT

ROOT = Path(os.environ.get("SHIFTGAUGE_JUDGES", CHECKOUT.parent / "shared" / "judges"))
FAMILIES = {"annotation": (0, 1), "relevance": (0, 3), "stories": (1, 5)}
LEVEL, BATCH, LABELS = 0.9, 10, 200
LOOKS = np.arange(BATCH, LABELS + 1, BATCH)

# PPI++ takes one prediction a row, so it gets the judges' mean.
_PPI = """
import sys, warnings
import numpy
from ppi_py import ppi_mean_ci
warnings.simplefilter("ignore")
given, found = numpy.load(sys.argv[1]), {}
for pool in range(len(given.files) // 3):
    grades, guesses, runs = (given[f"{part}{pool}"] for part in ("grades", "guesses", "rows"))
    def ends(rows):
        rest = numpy.delete(guesses, rows)
        return numpy.ravel(ppi_mean_ci(grades[rows], guesses[rows], rest, alpha=float(sys.argv[3])))
    found[str(pool)] = [[ends(rows[: int(count)]) for count in sys.argv[4:]] for rows in runs]
numpy.savez(sys.argv[2], **found)
"""


class Pool(NamedTuple):
    name: str
    bounds: tuple[int, int]
    table: pd.DataFrame
    grades: np.ndarray
    judges: pd.DataFrame


def pools():
    for family, bounds in FAMILIES.items():
        for file in sorted((ROOT / family).glob("*.parquet")):
            table = pd.read_parquet(file)
            grades, judges = table.label, table.filter(like="answer_")
            if family == "annotation":
                grades, judges = (each == table.label.mode()[0] for each in (grades, judges))
            yield Pool(f"{family}/{file.stem}", bounds, table, grades.to_numpy(float), judges.astype(float))


def labelled(audit, labels, count, batch=BATCH):
    for start in range(0, count, batch):
        rows = audit.draw(min(batch, count - start))
        audit.record(rows, labels[rows])
    return audit


def width(audit):
    return audit.high - audit.low


def followed(pool, runs):
    """The runs' rows, their ends at each look, and the labels that the judges are said to have saved."""
    rows, ends, saved = [], [], []
    for seed in range(runs):
        audit = sg.MeanAudit(pool.judges, pool.bounds, seed, level=LEVEL)
        ends.append([(labelled(audit, pool.grades, BATCH).low, audit.high) for _ in LOOKS])
        rows.append(list(audit.labels))
        saved.append(audit.labels_saved)
    return np.array(rows), np.array(ends), round(np.mean(saved))


def unjudged(pool, runs, more):
    """The mean width without judges, on the same rows, and then after `more` labels."""
    audits = (sg.MeanAudit(len(pool.grades), pool.bounds, seed, level=LEVEL) for seed in range(runs))
    return np.mean([[width(labelled(one, pool.grades, n)) for n in (LABELS, more)] for one in audits], axis=0)


def ppi(pools, rows):
    """PPI++'s ends on the same rows, by pool, run and look."""
    arrays = {}
    for number, pool in enumerate(pools):
        parts = {"grades": pool.grades, "guesses": pool.judges.mean(axis=1).to_numpy(), "rows": rows[number]}
        arrays |= {f"{name}{number}": array for name, array in parts.items()}
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, **arrays)
        arguments = map(str, (given, found, 1 - LEVEL, *LOOKS))
        subprocess.run([os.environ["PEERS_PYTHON"], "-c", _PPI, *arguments], check=True)
        with np.load(found) as ends:
            return [ends[str(number)].clip(*pool.bounds) for number, pool in enumerate(pools)]


def scored(pool, ends, most, gap):
    """Width as a share of the range, coverage and labels, at the first verdict or else at `most` labels.

    The requirement lies `gap` standard deviations above the truth and below it in turn. None never stops.
    """
    truth, ends = pool.grades.mean(), ends[:, most >= LOOKS]
    # PPI++ has no ends when its first rows are all alike, which is taken as saying nothing.
    low, high = np.where(np.isnan(ends), pool.bounds, ends).transpose(2, 0, 1)
    stops = np.zeros(low.shape, dtype=bool)
    if gap is not None:
        require = truth + gap * pool.grades.std() * (-1) ** np.arange(len(ends))[:, None]
        stops = (low >= require) | (high < require)
    stops[:, -1] = True
    at = np.arange(len(ends)), stops.argmax(axis=1)
    covered = (low[at] <= truth) & (truth <= high[at])
    return np.mean(high[at] - low[at]) / np.ptp(pool.bounds), covered.mean(), LOOKS[at[1]].mean()


def against_the_peer(pools, methods):
    stops = {"at a fixed size": None, "first verdict, close requirement": 0.05, "first verdict, far": 0.25}
    print(f"\n| Labels | Stop | {' | '.join(f'{name}: width, coverage, labels' for name in methods)} |")
    for most in (30, LABELS):
        for stop, gap in stops.items():
            found = (
                np.mean([scored(*pair, most, gap) for pair in zip(pools, ends, strict=True)], axis=0)
                for ends in methods.values()
            )
            cells = " | ".join("{:.1%} | {:.1%} | {:.0f}".format(*each) for each in found)
            print(f"| {most} | {stop} | {cells} |")


def narrowing(start, judges, labels, runs, batch):
    """`start` makes an audit from the judges, or from None, and a seed."""
    first, second = (
        np.mean([width(labelled(start(each, seed), labels, LABELS, batch)) for seed in range(runs)])
        for each in (judges, None)
    )
    return 1 - first / second


def of_grades(pool, judges, runs, batch):
    def start(judges, seed):
        return sg.MeanAudit(len(pool.grades) if judges is None else judges, pool.bounds, seed, level=LEVEL)

    return narrowing(start, judges, pool.grades, runs, batch)


def of_a_classifier(pool, runs):
    """The first model is audited, with no useful scores, and the others judge it."""
    answers = pool.table.filter(like="answer_").astype(str)
    classes = sorted({*answers.to_numpy().ravel(), *pool.table.label.astype(str)})
    model = sg.Predictions(logits=1.0 * (answers.to_numpy()[:, :1] == classes), classes=classes)

    def start(judges, seed):
        return sg.Audit(model, seed, level=LEVEL, judges=judges)

    return narrowing(start, answers.iloc[:, 1:], pool.table.label.astype(str).to_numpy(), runs, 20)


def other_uses(pools, runs):
    texts = [pool for pool in pools if pool.name.startswith("annotation")]
    classified = [pool for pool in pools if not pool.name.startswith("stories")]
    uses = {
        "sheets of 50 rows": (of_grades(pool, pool.judges, runs, 50) for pool in pools),
        "all 200 rows drawn at once": (of_grades(pool, pool.judges, runs, 200) for pool in pools),
        "the first judge alone": (of_grades(pool, pool.judges.iloc[:, :1], runs, 20) for pool in pools),
        "the judges' own words": (
            of_grades(pool, pool.table.filter(like="answer_"), runs, 20) for pool in texts
        ),
        "a classifier's accuracy": (of_a_classifier(pool, 2 * runs) for pool in classified),
    }
    print("\n| Use | Narrower by | In the worst pool |")
    for name, found in uses.items():
        found = list(found)
        print(f"| {name} | {np.mean(found):.0%} | {min(found):.0%} |", flush=True)


def main(runs):
    every, rows, ends, gains = list(pools()), [], [], []
    print("| Pool | No judges | Judges | Narrower by | Labels saved | No judges, and that many more labels |")
    for pool in every:
        drawn, found, saved = followed(pool, runs)
        judged, (plain, later) = np.diff(found[:, -1]).mean(), unjudged(pool, runs, max(saved, 0))
        rows.append(drawn), ends.append(found), gains.append(1 - judged / plain)
        print(
            f"| {pool.name} | {plain:.3f} | {judged:.3f} | {gains[-1]:.1%} | {saved} | {later:.3f} |",
            flush=True,
        )
    print(f"Narrower by {np.mean(gains):.1%} on average, and by {min(gains):.1%} at worst")
    peer = {"ppi-python": ppi(every, rows)} if "PEERS_PYTHON" in os.environ else {}
    against_the_peer(every, {"MeanAudit": ends, **peer})
    other_uses(every, max(runs // 5, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=60)
    main(parser.parse_args().runs)
