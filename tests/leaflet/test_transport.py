import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import softmax

from shiftgauge.tasks.classification.signals.transport import transported_confidence

SCORES = {
    "soft": lambda logits: softmax(logits, axis=1),
    "overconfident": lambda logits: softmax(40 * logits, axis=1),
    "rounded": lambda logits: softmax(logits.round(), axis=1),
    "one-hot": lambda logits: np.eye(logits.shape[1])[logits.argmax(axis=1)],
    "constant": lambda logits: softmax(0 * logits, axis=1),
}
problems = given(
    seed=st.integers(0, 2**32 - 1),
    rows=st.sampled_from([1, 7, 60, 200, 256]),
    classes=st.sampled_from([2, 3, 10, 30]),
    kind=st.sampled_from(list(SCORES)),
)
quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def scores(rng, rows, classes, kind):
    return SCORES[kind](rng.standard_normal((rows, classes)) + rng.standard_normal(classes))


def by_linprog(probabilities, shares):
    rows, classes = probabilities.shape
    each_row = sparse.kron(sparse.eye(rows), np.ones((1, classes)))
    each_class = sparse.kron(np.ones((1, rows)), sparse.eye(classes))
    # The last class takes what is left.
    sums, totals = sparse.vstack([each_row, each_class]), np.concatenate([np.ones(rows), rows * shares])
    plan = linprog(-probabilities.ravel(), A_eq=sums.tocsr()[:-1], b_eq=totals[:-1]).x
    return (plan.reshape(rows, classes) * probabilities).sum(axis=1)


@quick
@problems
def test_shares_in_whole_rows_give_the_exact_plan(seed, rows, classes, kind):
    rng = np.random.default_rng(seed)
    probabilities = scores(rng, rows, classes, kind)
    shares = rng.multinomial(rows, rng.dirichlet(np.ones(classes))) / rows
    found, exact = transported_confidence(probabilities, shares), by_linprog(probabilities, shares)
    assert found.mean() == pytest.approx(exact.mean(), abs=1e-6)
    if kind == "soft":  # With ties, several plans are the best.
        assert np.sort(found) == pytest.approx(np.sort(exact), abs=1e-6)


@quick
@problems
def test_any_shares_are_within_the_stated_tolerance(seed, rows, classes, kind):
    rng = np.random.default_rng(seed)
    probabilities, shares = scores(rng, rows, classes, kind), rng.dirichlet(np.full(classes, 0.2))
    exact = by_linprog(probabilities, shares).mean()
    tolerance = classes / (2 * max(rows, 200))
    assert transported_confidence(probabilities, shares).mean() == pytest.approx(exact, abs=tolerance)


@quick
@problems
def test_the_order_of_the_classes_changes_nothing(seed, rows, classes, kind):
    rng = np.random.default_rng(seed)
    probabilities, order = scores(rng, rows, classes, kind), rng.permutation(classes)
    reordered = probabilities[:, order] / probabilities[:, order].sum(axis=1, keepdims=True)
    for shares in (np.full(classes, 1 / classes), rng.dirichlet(np.ones(classes))):
        found = transported_confidence(reordered, shares[order])
        assert found == pytest.approx(transported_confidence(probabilities, shares), abs=1e-12)


def test_more_classes_than_rows_keep_the_mean():
    rng = np.random.default_rng(0)
    probabilities = np.eye(1000)[rng.choice(1000, 250, replace=False)]
    assert transported_confidence(probabilities, np.ones(1000)).mean() == pytest.approx(0.25, abs=1 / 250)


def test_many_rows_are_sampled_and_a_share_near_zero_gets_none():
    probabilities = scores(np.random.default_rng(0), 5000, 2, "soft")
    found = transported_confidence(probabilities, np.array([1e-9, 1]))
    assert len(found) == 1000
    assert found.mean() == pytest.approx(probabilities[:, 1].mean(), abs=1e-3)
