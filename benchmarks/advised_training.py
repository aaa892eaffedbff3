"""Advised training against ERM and AugMix, on real shifts.

    python -m benchmarks.advised_training [FAMILY ...]

Advice comes from the source's frozen model, its held-out rows and the target's rows without their labels.
Each method then trains the built-in network on the source's training set, for equal steps, from three seeds.
Every advice and accuracy is kept under `.cache/advice`; delete that folder after a change.
"""

import json
import sys
import time

import pandas as pd

import shiftgauge as sg
from benchmarks.cases import CACHE, ROOT, cases
from benchmarks.tables import show, with_error
from shiftgauge import training
from shiftgauge.advice.recipe import strength

FOLDER = CACHE / "advice"
SEEDS = (0, 1, 2)
# Steps, and rows in a batch.
SIZES = {"digits": (250, 64), "pacs": (150, 32), "blood": (150, 32)}


def trainable(family):
    return [case for case in cases([family]) if (ROOT / family / f"{case.source}-train.npz").exists()]


def advice_for(case, target):
    path = FOLDER / f"{case.family}-{case.source}-{target}.advice"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        model, start = ROOT / case.family / f"{case.source}-a.onnx", time.process_time()
        advice = sg.advise(model, *case.rows(case.source), case.rows(target)[0], progress=False)
        print(f"{case.source} to {target}, {time.process_time() - start:.0f} CPU s:", advice, file=sys.stderr)
        advice.save(path)
    return sg.Advice.load(path)


def accuracies(case, name, method, seed, targets):
    """One training's points on the source and on `targets`."""
    path = FOLDER / f"{case.family}-{case.source}-{name}-{seed}.json"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        steps, batch_size = SIZES[case.family]
        size = {"steps": steps, "batch_size": batch_size}
        trained = training.train(
            *case.rows(f"{case.source}-train"), method=method, seed=seed, progress=False, **size
        )
        domains = [case.source, *targets]
        path.write_text(json.dumps({one: 100 * trained.accuracy(*case.rows(one)) for one in domains}))
    return json.loads(path.read_text())


def runs(case):
    for target in case.targets:
        advised = training.Augment(advice_for(case, target).transform)
        for seed in SEEDS:
            plain = accuracies(case, "erm", training.ERM(), seed, case.targets)
            own = accuracies(case, f"advised-{target}", advised, seed, [target])
            yield {
                "pair": f"{case.source} → {target}",
                "seed": seed,
                "ERM": plain[target],
                "AugMix": accuracies(case, "augmix", training.AugMix(), seed, case.targets)[target],
                "Advised": own[target],
                "Change on the source": own[case.source] - plain[case.source],
            }


def in_words(recipe):
    return ", ".join(f"{step.name} {strength(step.severity, step.times)}" for step in recipe) or "none"


def report(family):
    chosen = trainable(family)
    table = pd.DataFrame([run for case in chosen for run in runs(case)]).set_index(["pair", "seed"])
    table.insert(3, "Over ERM", table["Advised"] - table["ERM"])
    table.insert(4, "Over AugMix", table["Advised"] - table["AugMix"])
    pairs = dict(list(table.groupby("pair", sort=False)))
    recipes = [advice_for(case, target).recipe for case in chosen for target in case.targets]
    rows = {
        pair: with_error(own) | {"Recipe": in_words(recipe)}
        for (pair, own), recipe in zip(pairs.items(), recipes, strict=True)
    }
    show(f"{family}: target accuracy", rows | {"Mean": with_error(table.groupby("seed").mean())}, "Pair")
    losing = [pair for pair, own in pairs.items() if own["Over ERM"].mean() < -2 * own["Over ERM"].sem()]
    print(
        f"\nLoses to ERM by over two standard errors on {len(losing)} of {len(pairs)}:",
        ", ".join(losing) or "none",
    )


if __name__ == "__main__":
    for family in sys.argv[1:] or SIZES:
        report(family)
