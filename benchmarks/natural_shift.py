"""Score the product and the baselines on both benchmarks. What is learned or chosen leaves its family out.

    python -m benchmarks.natural_shift             the default method, and the simple baselines
    python -m benchmarks.natural_shift --methods   also the other methods, and labelled sites

Figures are in accuracy points, averaged within a family and then across families.
"""

import sys
from collections import Counter
from typing import get_args

import pandas as pd

from benchmarks import learn, peers
from benchmarks.cases import ROOT
from benchmarks.readings import TITLES, assess, cases, readings, under_default_budget
from benchmarks.tables import by_family, show, with_error
from shiftgauge.tasks.classification.estimator import linear, thesis

_UNFITTED = {"Calibrated confidence": "calibrated", "AC": "ac", "ATC": "atc", "COT": "cot", "COTT": "cott"}
# A verdict is asked for the source's accuracy less this.
_MARGINS = {"everyday": 0.05, "severe": 0.1}
_SITE_ROWS = 500


def product(table, level=0.9):
    parts = []
    for (family, known), rows in table.groupby(["family", "shares_known"], sort=False):
        value, low, high = learn.ends(rows, learn.left_out(family)(known), level)
        parts.append(rows.assign(value=value, low=low, high=high))
    return pd.concat(parts)


def scores(rows):
    """By family, with the shares of right and of wrong verdicts."""
    found = by_family(rows)
    if "low" not in rows:
        return found
    require = rows.source_accuracy - rows.benchmark.map(_MARGINS)
    deserved, deploy, reject = rows.truth >= require, rows.low >= require, rows.high < require
    verdicts = {
        "Right": deploy & deserved | reject & ~deserved,
        "Wrong": deploy & ~deserved | reject & deserved,
    }
    return found.join(100 * pd.DataFrame(verdicts).groupby(rows.family).mean())


def baselines(logs, answers):
    yield "Assuming no change", logs.assign(value=logs.source_accuracy)
    for title, signal in _UNFITTED.items():
        yield title, logs.assign(value=logs[f"signal {signal}"])
    found = [
        answers.get(key, {}).get("accuracy")
        for key in zip(logs.family, logs.source, logs.target, strict=True)
    ]
    if all(found):
        yield "NannyML's CBPE", logs.assign(**pd.DataFrame(found, logs.index, ["value", "low", "high"]))


def _row(case, domain, interval):
    known = {
        "benchmark": case.benchmark,
        "family": case.family,
        "source_accuracy": case.leaflet.source_accuracy,
    }
    return known | {"truth": domain.accuracy} | dict(zip(("value", "low", "high"), interval, strict=True))


def other_methods(listed):
    pairs = [(case, one, assess(case, one, "pair").evidence) for case in listed for one in case.domains]
    yield "Linear", pd.DataFrame(_row(*pair, linear.estimate(evidence, 0.9)) for *pair, evidence in pairs)
    for distance in get_args(thesis.Distance):
        rows = (_row(*pair, thesis.estimate(evidence, 0.9, distance, 0)) for *pair, evidence in pairs)
        yield f"Thesis, {distance}", pd.DataFrame(rows)


def with_sites(listed):
    """From logs. Each target's even rows are estimated, and sites are made of odd rows."""
    for case in listed:
        halves = [
            (one.take(slice(0, 2 * _SITE_ROWS, 2)), one.take(slice(1, 2 * _SITE_ROWS, 2)))
            for one in case.domains
        ]
        for new, own in halves:
            others = [site for _, site in halves if site is not own]
            for title, sites in (
                ("No site", []),
                ("The other targets", others),
                ("Other rows of this target", [own]),
            ):
                leaflet = case.logged_leaflet
                with learn.left_out_coefficients(case.family):
                    for site in sites:
                        leaflet = leaflet.with_site(site.given("scores"), site.names, name=site.name)
                    interval = assess(case, new, "scores", leaflet).belief().interval(0.9)
                yield {"sites": title} | _row(case, new, interval)


def against_reference(logs):
    """The largest difference from the benchmark's own values of the published signals, on the digit pairs."""
    reference = pd.read_csv(ROOT / "reference.csv").merge(
        logs[logs.family == "digits"], on=["source", "target"]
    )
    names = ("ac", "doc", "atc", "cot")
    return {name: 100 * (reference[name] - reference[f"signal {name}"]).abs().max() for name in names}


def main(benchmark, everything, methods):
    listed = [case for case in cases() if case.benchmark == benchmark]
    table = everything[everything.benchmark == benchmark]
    scored = product(table)
    real, logs = scored[scored.variant == "real"], table[(table.variant == "real") & (table.tier == "scores")]
    ours = {title: scores(real[real.tier == tier]) for tier, title in TITLES.items()}
    others = {title: scores(rows) for title, rows in baselines(logs, peers.nannyml(listed))}
    if methods and benchmark == "severe":
        others |= {title: scores(rows) for title, rows in other_methods(listed)}
    print(f"\n## {benchmark.capitalize()}")
    show("At a level of 0.9", {title: with_error(found) for title, found in (ours | others).items()})
    shown = list(ours)[:2]
    for column in ("MAE", "Coverage"):
        show(f"{column} by family", {title: ours[title][column] for title in shown})
    show("The model less its log", {"Difference": with_error(ours[shown[1]] - ours[shown[0]])})
    further = scored[scored.tier == "scores"].groupby("variant")
    show("Further pairs, from logs", {name: by_family(rows).mean() for name, rows in further})
    levels = {level: by_family(product(logs, level), level).mean() for level in (0.5, 0.8, 0.95, 0.99)}
    show("Other levels, from logs", levels, "Level")
    if methods:
        sites = pd.DataFrame(with_sites(listed)).groupby("sites", sort=False)
        show("With labelled sites", {name: with_error(by_family(rows)) for name, rows in sites})
    if benchmark == "severe":
        show("Largest difference from reference.csv on the digit pairs", {"Points": against_reference(logs)})


if __name__ == "__main__":
    everything = under_default_budget(readings())
    for name in _MARGINS:
        main(name, everything, "--methods" in sys.argv)
    print("\nChosen:", dict(Counter(found["chosen"] for family, found in learn.stored().items() if family)))
