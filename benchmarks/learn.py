"""Derive the default estimate's coefficients from both benchmarks, and write them into the package.

    python -m benchmarks.learn

Five numbers place the centre, by least absolute error. Which of them are used, and how hard they are pulled
to neutral values, is chosen by leaving families out. Five more size the interval, by the interval score of
the errors on left-out families, and are then scaled until each benchmark is covered. The last is the
least that covers the rarest class's precision and recall. Every family of a benchmark weighs the same.

`left_out` repeats all of that, the choices too, without each family in turn. Every figure uses it.
"""

import json
from dataclasses import asdict
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import shiftgauge as sg
from benchmarks.cases import CACHE, CHECKOUT
from benchmarks.readings import assess, cases, explanations_in, readings
from benchmarks.truths import true_metrics
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.storage.files import write_atomically
from shiftgauge.tasks.belief import reach
from shiftgauge.tasks.classification.estimator import learned
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment
from shiftgauge.tasks.classification.estimator.learned import LEARNED_LEVEL, Coefficients

_VARIANT_WEIGHTS = {"real": 1, "other model": 0.25, "other threshold": 0.15, "other shares": 0.15}
_OTHER_VARIANTS = 0.1
# Logs are mostly of everyday tables, while a model is stressed for the severe shifts above all.
_TIER_WEIGHTS = {
    ("everyday", "scores"): 1,
    ("everyday", "model"): 0.6,
    ("everyday", "pair"): 0.3,
    ("severe", "scores"): 1.5,
    ("severe", "model"): 1.5,
    ("severe", "pair"): 0.75,
}
_NEUTRAL = Coefficients(0, 0, 0.5, 1, 0, unseen=0.05, below=0.2, above=0.2, rival=0.2, with_model=1, spread=1)
_PULLS = np.array([0.001, 0.001, 1, 1, 1])
# Each is how hard the centre's numbers are pulled to neutral, and those that are held fixed.
CANDIDATES = {
    "medium pull": (0.01, {}),
    "light pull": (0.003, {}),
    "hard pull": (0.03, {}),
    "no stress tests": (0.01, {"trust": 0}),
    "no stretch": (0.01, {"stretch": 0}),
    "no skill": (0.01, {"drift_by_skill": 0}),
}
_SPREADS = (0.7, 1.0, 1.25, 1.5)
_INNER_FOLDS = 7
# Corners are rounded off over about the pairs' own sampling noise, which keeps the optimum from one pair.
_ROUNDING = 0.01


def _size(values):
    return np.hypot(values, _ROUNDING)


def _weighted(table):
    pairs = table.groupby(["family", "variant", "tier"]).truth.transform("size")
    tiers = [
        _TIER_WEIGHTS[key] for key in zip(table.benchmark, table.tier.str.split("+").str[0], strict=True)
    ]
    weights = table.variant.map(_VARIANT_WEIGHTS).fillna(_OTHER_VARIANTS) * tiers / pairs
    return table.assign(weight=weights / weights.sum())


def _folds(table):
    families = table.sort_values(["benchmark", "family"]).family.unique()
    return [table.family.isin(families[start::_INNER_FOLDS]).to_numpy() for start in range(_INNER_FOLDS)]


def _least(loss, start, bounds):
    return minimize(loss, start, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-7}).x.tolist()


def learn_centre(table, candidate):
    (pull, fixed), found, truth = CANDIDATES[candidate], explanations_in(table), table.truth.to_numpy()
    weights, neutral = (table.weight / table.weight.sum()).to_numpy(), np.array(_NEUTRAL[:5])

    def placing(values):
        return Coefficients(*values, *_NEUTRAL[5:])._replace(**fixed)

    def loss(values):
        error = weights @ _size(learned.centre(found, placing(values)) - truth)
        return error + pull * _PULLS @ (values - neutral) ** 2

    return placing(_least(loss, neutral, [(-20, 20), (0, 20), (0, 1), (0, 1), (0, 1)]))


def _unseen(table, candidate):
    """Each row's centre and its three doubts, from coefficients that never saw its family."""
    found = np.zeros((4, len(table)))
    for held in _folds(table):
        by, rows = learn_centre(table[~held], candidate), explanations_in(table[held])
        found[:, held] = learned.centre(rows, by), *learned.doubts(rows, by)
    return found


def _ends(table, found, by, unseen, level):
    """As the product has them, for many rows at once."""
    below, above, noise = learned.scales(found, by, unseen[0], unseen[1:])
    least, most, blind = table["least"], table["most"], table["blind"]
    middle, chance = unseen[0].clip(least, most), (1 + level) / 2
    low = np.where(blind | table["stuck"], 0, middle - reach(chance, below, noise))
    high = np.where(blind, 1, middle + reach(chance, above, noise))
    return middle, low.clip(least, most), high.clip(least, most)


def _columns(table):
    return {name: table[name].to_numpy() for name in ("least", "most", "blind", "stuck")}


def ends(table, by, level=LEARNED_LEVEL):
    found = explanations_in(table)
    unseen = np.array([learned.centre(found, by), *learned.doubts(found, by)])
    return _ends(_columns(table), found, by, unseen, level)


def _learn_sides(table, by, unseen):
    found, columns, truth = explanations_in(table), _columns(table), table.truth.to_numpy()

    def sized(values, factor=1):
        return Coefficients(*by[:5], *(factor * np.array(values[:4])).tolist(), values[4], by.spread)

    def score(values):
        _, low, high = _ends(columns, found, sized(values), unseen, LEARNED_LEVEL)
        outside = sum((gap + _size(gap)) / 2 for gap in (low - truth, truth - high))
        return table.weight.to_numpy() @ (high - low + 2 / (1 - LEARNED_LEVEL) * outside)

    def coverage(coefficients):
        _, low, high = _ends(columns, found, coefficients, unseen, LEARNED_LEVEL)
        real = table.assign(covered=table.weight * ((low <= truth) & (truth <= high)))[
            table.variant == "real"
        ]
        sums = real.groupby("benchmark")[["covered", "weight"]].sum()
        return (sums.covered / sums.weight).min()

    sides = _least(score, _NEUTRAL[5:10], [(0.02, 1), *[(0.05, 2)] * 3, (0.5, 1)])
    wider = [sized(sides, factor) for factor in np.arange(1, 2, 0.02)]
    return next((each for each in wider if coverage(each) >= LEARNED_LEVEL), wider[-1])


def _choice(table, unseen):
    """Another candidate must beat the first by two standard errors over families, or noise would choose."""
    errors = pd.DataFrame(
        {name: table.weight * np.abs(found[0] - table.truth) for name, found in unseen.items()}
    )
    gaps = errors.sub(errors.iloc[:, 0], axis=0).groupby(table.family).sum()
    return (gaps.mean() + 2 * gaps.sem()).idxmin()


def learn(table):
    """The coefficients by whether the class shares are known, and the candidate chosen for each."""
    found, chosen = {}, {}
    for known, rows in table.groupby("shares_known"):
        rows = _weighted(rows)
        unseen = {name: _unseen(rows, name) for name in list(CANDIDATES)[: 2 if known else None]}
        best = _choice(rows, unseen)
        found[known], chosen[known] = _learn_sides(rows, learn_centre(rows, best), unseen[best]), best
    return found, chosen


def _spread_coverage(without):
    """For each family and spread, how often its rarest class's precision and recall are covered."""
    rows = []
    for case in cases():
        for domain in case.domains:
            found = assess(case, domain, "scores")
            with mock.patch.object(learned, "shipped", without[case.family].get):
                outlook = found.outlook
            truth, (classes, task) = true_metrics(domain), (found.contents.classes, found.contents.task)
            rarest = classes[np.argmin(found.contents.reference.class_counts)]
            metrics = [task.metric(f"{kind}:{rarest}", classes) for kind in ("precision", "recall")]
            truths = np.array([truth[metric.name] for metric in metrics])
            for spread in _SPREADS:
                outcomes = outlook.model_copy(update={"spread": spread}).given()
                _, low, high = outcomes.intervals(metrics, LEARNED_LEVEL).T
                covered = (low <= truths + 1e-9) & (truths - 1e-9 <= high)
                rows += [(case.family, spread, hit) for hit in covered[np.isfinite(low + truths)]]
    return pd.DataFrame(rows, columns=["family", "spread", "hit"]).pivot_table("hit", "family", "spread")


def _least_spread(coverage):
    return next((spread for spread in _SPREADS if coverage[spread].mean() >= LEARNED_LEVEL), _SPREADS[-1])


def learn_all():
    """By the family that is left out, where "" is none."""
    table = readings()
    learnt = {family: learn(table[table.family != family]) for family in ["", *table.family.unique()]}
    coverage = _spread_coverage({family: found for family, (found, _) in learnt.items()})
    print(f"Coverage by spread:\n{100 * coverage.mean()}")
    return {
        family: {
            "chosen": chosen[False],
            **{
                f"shares {'known' if known else 'unknown'}": {
                    name: round(value, 4) for name, value in by._replace(spread=spread)._asdict().items()
                }
                for known, by in found.items()
            },
        }
        for family, (found, chosen) in learnt.items()
        for spread in [_least_spread(coverage[coverage.index != family])]
    }


@cache
def stored():
    if not (path := CACHE / "left_out.json").exists():
        write_atomically(path, json.dumps(learn_all()))
    return json.loads(path.read_text())


def left_out(family):
    """As `learned.shipped`, without the family."""
    return lambda known: Coefficients(**stored()[family]["shares known" if known else "shares unknown"])


def left_out_coefficients(family):
    """A context in which the whole product estimates with what it learned from the other families."""
    return mock.patch.object(learned, "shipped", left_out(family))


def probe():
    """The explanations of one seeded shift. If these change, the coefficients no longer fit the signals."""
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1200, p=[0.6, 0.3, 0.1])
    logits = 4 * np.eye(3)[labels] + 2 * rng.standard_normal((1200, 3))
    leaflet = sg.fit_predictions(sg.Predictions(logits=logits[:600]), labels[:600], budget=5, progress=False)
    found = ClassAssessment(
        contents_of(leaflet), sg.Predictions(logits=0.7 * logits[600:] + [0, 1.5, 0])
    ).explanations
    return {name: round(float(value), 4) for name, value in asdict(found).items()}


if __name__ == "__main__":
    (CACHE / "left_out.json").unlink(missing_ok=True)
    text = json.dumps({**stored()[""], "probe": probe()}, indent=2) + "\n"
    write_atomically(CHECKOUT / "src/shiftgauge/tasks/classification/estimator/coefficients.json", text)
    print(text)
