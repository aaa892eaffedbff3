"""How tight the bounds of `shiftgauge.theory` are, and how its learners fare.

    python -m benchmarks.theory [bounds] [boundaries] [structure] [neighbours] [invariance] [scores] [shift]

Only `shift` needs the natural-shift benchmark. `benchmarks.theory_figures` draws the pictures.
"""

import math
import sys
import time

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.cases import cases
from benchmarks.tables import show
from benchmarks.theory_bounds import TRIALS, trials
from shiftgauge import theory

SCORES = ("log", "total_variation", "hellinger", "alpha")


def two_gaussians(nodes=2**14):
    """The slides' problem. Its Bayes boundary is quadratic, but only just."""
    return theory.GaussianClasses([[0, 0], [2, 1]], [np.eye(2), [[2, 0.5], [0.5, 0.7]]], nodes=nodes)


def rings():
    """One Gaussian inside a wider one: the Bayes boundary is a circle."""
    return theory.GaussianClasses([[0, 0], [0, 0]], [np.eye(2), 9 * np.eye(2)])


def contaminated(seed, rows=1000):
    """0.9·N(0, 1) + 0.1·N(5, 3²)."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(rows) < 0.1, rng.normal(5, 3, rows), rng.normal(0, 1, rows))


def discriminant_errors(problem, rows_each, seeds=200):
    """The mean true errors of the linear and the quadratic discriminant."""
    samples = [problem.sample_each(rows_each, seed) for seed in range(seeds)]
    return [
        np.mean([problem.risk(learner().fit(*sample)) for sample in samples])
        for learner in (LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis)
    ]


def mean_error(problem, learner, rows, seeds):
    return np.mean([problem.risk(learner.fit(*problem.sample(rows, seed))) for seed in range(seeds)])


def posterior_means(seeds):
    return {s: [theory.score_posterior(contaminated(seed), s).mean for seed in range(seeds)] for s in SCORES}


def nuisance_bounds(nuisances, rows=20_000, gamma=0.2):
    """The label is the first feature's sign, flipped on 2% of rows. Every feature lies in [−1, 1]."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, 1 + nuisances))
    x[:, 0] = rng.choice([-1, 1], rows) * rng.uniform(0.25, 1, rows)
    y = (x[:, 0] > 0) ^ (rng.random(rows) < 0.02)
    plain = LogisticRegression().fit(x, y)
    blind = make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression()).fit(x, y)
    moves = [lambda points, step=step: points + step for step in np.eye(1 + nuisances)[1:]]
    whole, base = (theory.covering_number([2] * sides, gamma / 2, math.inf) for sides in (1 + nuisances, 1))
    return (
        theory.margin_bound(theory.linear_margins(plain, x, y, math.inf), gamma, whole, classes=2),
        theory.invariant_bound(blind, x, y, moves, gamma, base, norm=math.inf),
        theory.invariance_ratio(base, whole),
    )


def bounds_under_shift(case):
    """The two bounds on a linear model from its source's rows, and its error on each domain, by name."""
    x, y = case.rows(f"{case.source}-train")
    model = theory.make_classifier("polynomial", 1).fit(x, y)
    vc = theory.vc_bound(1 - model.score(x, y), theory.linear_dimension(x.shape[1]), len(y))
    errors = {name: 1 - model.score(*case.rows(name)) for name in (case.source, *case.targets)}
    held_out = len(case.rows(case.source)[1])
    return vc, theory.held_out_bound(round(errors[case.source] * held_out), held_out), errors


def percent(bound):
    return "vacuous" if bound.vacuous else f"{bound.value:.1%}"


def bounds(seeds=2000):
    rows = {}
    for name in TRIALS:
        gaps, allowed = trials(name, seeds)
        rows[name] = {
            "Failures": f"{np.mean(gaps > allowed):.1%}",
            "Mean gap allowed": f"{allowed.mean():.3f}",
            "Largest gap seen": f"{gaps.max():.3f}",
        }
    show(f"Bounds that may fail 5% of the time, over {seeds:,} seeds", rows, "Bound")
    gaps = {
        f"{n:,}": {
            **{f"VC, h = {h}": percent(theory.vc_bound(0.1, h, n)) for h in (3, 100)},
            "Held out": percent(theory.held_out_bound(n // 10, n)),
        }
        for n in (100, 1000, 100_000)
    }
    show("The bound on an observed error of 10%", gaps, "Rows")


def boundaries():
    problem = two_gaussians()
    rows = {
        f"{n:,}": dict(
            zip(("Linear", "Quadratic"), 100 * np.array(discriminant_errors(problem, n)), strict=True)
        )
        for n in (10, 1000)
    }
    show(f"Mean error over 200 seeds, %. The Bayes error is {problem.bayes_risk():.2%}", rows, "Rows each")


def structure():
    rows = {}
    for name, problem, n, cv in (
        ("Rings", rings(), 1000, 5),
        ("Two Gaussians", two_gaussians(), 10_000, 5),
        ("Two Gaussians", two_gaussians(), 500_000, None),
    ):
        fits = [theory.StructuralRiskClassifier(cv=cv).fit(*problem.sample(n, seed)) for seed in range(10)]
        rows[f"{name}, {n:,} rows"] = {
            "Structural": " ".join(str(fit.choice_) for fit in fits),
            "Cross-validation": " ".join(str(fit.cv_choice_) for fit in fits) if cv else "not run",
        }
    show("The degree chosen from 1 to 4, in ten seeds", rows, "Problem")


def neighbours():
    problem = two_gaussians(2**12)
    learners = {"k ≈ √n": theory.ConsistentNeighboursClassifier(), "k = 1": KNeighborsClassifier(1)}
    rows = {
        name: {f"{n:,}": f"{mean_error(problem, learner, n, 10):.2%}" for n in (100, 1000, 10_000, 100_000)}
        for name, learner in learners.items()
    }
    show(f"Mean error over 10 seeds. The Bayes error is {problem.bayes_risk():.2%}", rows, "Rows")


def invariance():
    rows = {}
    for nuisances in (1, 2, 3):
        plain, blind, ratio = nuisance_bounds(nuisances)
        rows[nuisances] = {
            "Theorem 4.3": percent(plain),
            "Theorem 4.4": percent(blind),
            "Ratio": f"{ratio:.3f}",
        }
    show("A linear model, and one that is invariant to the nuisance features", rows, "Nuisance features")


def scores(seeds=100):
    rows = {
        name: {"Mean": f"{np.mean(means):.3f}", "Deviation over seeds": f"{np.std(means):.3f}"}
        for name, means in posterior_means(seeds).items()
    }
    show(f"The posterior mean from 1,000 contaminated rows, over {seeds} seeds", rows, "Score")


def shift():
    rows = {}
    for case in cases(["electricity"]):
        vc, held_out, errors = bounds_under_shift(case)
        for name, error in errors.items():
            rows[f"{case.source} → {name}"] = {
                "Training error": 100 * vc.observed,
                "VC bound": 100 * vc.value,
                "Held-out bound": 100 * held_out.value,
                "Error": 100 * error,
                "Above": ", ".join(n for n, b in (("VC", vc), ("held-out", held_out)) if error > b.value),
            }
    show("A linear classifier on electricity, %", rows, "Pair")


if __name__ == "__main__":
    parts = {p.__name__: p for p in (bounds, boundaries, structure, neighbours, invariance, scores, shift)}
    for chosen in sys.argv[1:] or parts:
        started = time.process_time()
        parts[chosen]()
        print(f"\n{time.process_time() - started:.0f} CPU seconds")
