import math
import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from benchmarks.cases import CHECKOUT
from shiftgauge import InputError
from shiftgauge import theory as t

PAIR = t.GaussianClasses([[0, 0], [1, 1]], [np.eye(2)] * 2, nodes=16)
X, Y = PAIR.sample(30)
LINE = LogisticRegression().fit(X, Y)

REFUSED = [
    (lambda: t.vc_confidence(0, 10), "VC dimension"),
    (lambda: t.vc_confidence(2.5, 10), "VC dimension"),
    (lambda: t.vc_confidence(math.nan, 10), "VC dimension"),
    (lambda: t.vc_confidence("3", 10), "VC dimension"),
    (lambda: t.vc_confidence(3, math.inf), "n to be a whole"),
    (lambda: t.vc_confidence(3, True), "n to be a whole"),
    (lambda: t.vc_confidence(3, 10, 5), "epsilon"),
    (lambda: t.vc_confidence(math.inf, 10, 0), "epsilon"),
    (lambda: t.vc_bound(12, 3, 100), "training_error"),
    (lambda: t.vc_rows_needed(3, 0), "gap"),
    (lambda: t.vc_rows_needed(3, 1e-12), "wider gap"),
    (lambda: t.held_out_bound(0.1, 100), "not a rate"),
    (lambda: t.held_out_bound(101, 100), "mistakes"),
    (lambda: t.polynomial_dimension(2, -1), "degree"),
    (lambda: t.shatters([]), "non-empty"),
    (lambda: t.shatters([[0, 1], [2]]), "array of numbers"),
    (lambda: t.shatters([[0, 1], [2, math.nan]]), "Row 1"),
    (lambda: t.separable([0, 1, 2], [0, 1, 2]), "two classes"),
    (lambda: t.separable([0, 1, 2], [0, None, 0]), "Row 1"),
    (lambda: t.empirical_risk([0], [0], "hinge"), "zero_one"),
    (lambda: t.empirical_risk(["a", None], ["a", "b"]), "none missing"),
    (lambda: t.empirical_risk([], []), "one predicted label"),
    (lambda: t.empirical_risk([0, 1], [0.2, 0.9]), "one predicted label"),
    (lambda: t.empirical_risk([0, 1], ["0", "1"]), "same type"),
    (lambda: t.empirical_risk(np.eye(3), np.eye(3)), "one-hot"),
    (lambda: t.empirical_risk([0, 1], [0], "squared"), "2 in y and 1 in predicted"),
    (lambda: t.empirical_risk([1, 2], [0.2, 0.9], "cross_entropy"), "classes="),
    (lambda: t.empirical_risk([0, 1], [[2, -1], [0, 3]], "cross_entropy"), "logits"),
    (lambda: t.GaussianClasses([[0], [1]], [[[1]], [[-1]]]), "positive definite"),
    (lambda: t.GaussianClasses([[0, 0], [1, 1]], np.eye(2)), "for each class"),
    (lambda: t.GaussianClasses([[0, 0], [1, 1]], [[[1, 0.5], [0, 1]]] * 2), "symmetric"),
    (lambda: t.FiniteClasses([0, 1], [[0.5, 0.5], [0.5, 0.5]]), "sum to 1"),
    (lambda: t.NoisyFunction(np.sin, -1), "noise"),
    (lambda: t.NoisyFunction(np.sin, 1).bayes_risk("zero_one"), "squared"),
    (lambda: PAIR.sample(10, seed=-1), "seed"),
    (lambda: PAIR.risk(LINE.decision_function), "not scores"),
    (lambda: PAIR.risk(None), "estimator with predict"),
    (lambda: t.split_risk(PAIR, LINE.predict), "best="),
    (lambda: t.make_classifier("forest", 2), "polynomial"),
    (lambda: t.make_regressor("haar", 0), "size"),
    (lambda: t.FourierFeatures(domain=(1, 0)).fit(X), "domain"),
    (lambda: t.HaarFeatures(20, products=True).fit(X), "limit"),
    (lambda: t.RadialFeatures(width=0).fit(X), "width"),
    (lambda: t.SmoothingSpline(-1).fit(X, Y), "roughness"),
    (lambda: t.NadarayaWatsonRegressor(0).fit(X, Y), "bandwidth"),
    (lambda: t.NadarayaWatsonRegressor().fit(X * np.nan, Y), "NaN"),
    (lambda: t.ConsistentNeighboursClassifier(1).fit(X, Y), "exponent"),
    (lambda: t.StructuralRiskClassifier().fit(X, np.arange(30) % 3), "binary"),
    (lambda: t.StructuralRiskClassifier().fit(np.eye(30), Y), "h = 31"),
    (lambda: t.StructuralRiskClassifier(cv=1).fit(X, Y), "cv"),
    (lambda: t.StructuralRiskClassifier([(LINE, 3)]).fit(X, Y), "name: "),
    (lambda: t.StructuralRiskClassifier({"a": (LINE, 6), "b": (LINE, 3)}).fit(X, Y), "nested"),
    (lambda: t.robustness_bound(2, 100, 4, 0), "training_risk"),
    (lambda: t.robustness_bound(0, 100, 4, -0.1), "variation"),
    (lambda: t.robustness_bound(0, 100, 4, 0, robust_rows=101), "robust_rows"),
    (lambda: t.margin_bound([1, math.nan], 0.1, 4, classes=2), "Row 1"),
    (lambda: t.margin_bound([1], 0, 4, classes=2), "gamma"),
    (lambda: t.linear_margins(LogisticRegression(), X, Y), "fitted"),
    (lambda: t.linear_margins(LINE, X[:, :1], Y), "cannot score"),
    (lambda: t.linear_margins(LINE, X, Y + 1), "labels among"),
    (lambda: t.invariant_bound(LINE, X, Y, [], 0.1, 4), "one or more functions"),
    (lambda: t.covering_number([1], 0.1, norm=3), "norm"),
    (lambda: t.covering_number([-1, 1], 0.1), "high − low"),
    (lambda: t.density_score("hellinger", [0.1]), "as g"),
    (lambda: t.density_score("log", [-2.0]), "logarithms"),
    (lambda: t.density_score("alpha", [0.1], 0.2, alpha=1), "alpha"),
    (lambda: t.fit_gaussian(X), "1-D"),
    (lambda: t.fit_gaussian([1, 1, 1, 1, 2]), "bandwidth="),
    (lambda: t.fit_gaussian([1, 1], "log"), "scale="),
    (lambda: t.score_posterior([1, 2], prior_scale=0), "prior_scale"),
    (lambda: t.score_posterior(np.zeros(1_000_001)), "limit"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_docs_examples_run_without_pytorch():
    page = (CHECKOUT / "docs" / "theory.md").read_text(encoding="utf-8")
    examples = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    subprocess.run(
        [sys.executable, "-c", f"{examples}\nimport sys\nassert 'torch' not in sys.modules"], check=True
    )
