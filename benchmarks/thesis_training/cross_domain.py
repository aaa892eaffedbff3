"""Section 6.3.5: what an audit's labels add to training, scored on the rows that it never drew."""

import numpy as np

import shiftgauge as sg
from benchmarks.tables import show
from benchmarks.thesis_training.robustness import BATCH, SIDES, STEPS
from benchmarks.thesis_training.shared import cached, over_seeds, rows, with_error
from shiftgauge import training

LABELS = 100
PAIRS = [("digits", "mnist", "scene"), ("pacs", "photo", "sketch"), ("blood", "barcelona", "bccd")]


@cached
def run(family, source, target, seed):
    labelled = rows(f"{family}/{source}-train", SIDES[family])
    pool, truth = rows(f"{family}/{target}", SIDES[family])
    options = {"steps": STEPS, "batch_size": BATCH, "seed": seed}
    before = training.train(*labelled, **options)
    audit = sg.Audit(before.predict(pool), seed=seed)
    drawn = audit.draw(LABELS)
    audit.record(drawn, truth[drawn])
    after = training.train(*labelled, target=pool, audit=audit, **options)
    rest = np.setdiff1d(np.arange(len(pool)), drawn)
    return {
        "source only": before.accuracy(pool[rest], truth[rest]),
        f"with {LABELS} labels": after.accuracy(pool[rest], truth[rest]),
        "on those labels": after.accuracy(pool[drawn], truth[drawn]),
    }


def main():
    table = {f"{pair[1]} → {pair[2]}": with_error(over_seeds(run, *pair)) for pair in PAIRS}
    show("6.3.5 Accuracy on the target, %", table, "Pair")
