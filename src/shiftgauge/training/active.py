"""Active learning: buy labels in rounds, and train afresh after each."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import one_of, whole
from shiftgauge.core.classes import distinct_names
from shiftgauge.core.errors import InputError
from shiftgauge.data import open_data, take
from shiftgauge.metrics import entropy
from shiftgauge.models.preprocessing import preprocessing_of
from shiftgauge.models.pytorch import device_named
from shiftgauge.training.bayes.flipout import Flipout
from shiftgauge.training.bayes.layers import make_bayesian
from shiftgauge.training.bayes.prior import InvariantPrior
from shiftgauge.training.building import Blueprint, Network, check_fit, started
from shiftgauge.training.examples import Examples, label_column_of
from shiftgauge.training.method import Method, Run
from shiftgauge.training.recipe import classes_of, form_of, methods_of, train
from shiftgauge.training.seeding import generator, seeded
from shiftgauge.training.trained import Trained

_ACQUISITIONS = ("entropy", "random")


class Round(NamedTuple):
    rows: Ints
    """Every row labelled so far, in the order of buying."""
    labels: list[str]
    trained: Trained


def active_learning(
    pool: Any,
    label: Callable[[Ints], Any],
    classes: Sequence[Any],
    *,
    acquisition: str = "entropy",
    rounds: int = 10,
    start: int = 10,
    add: int = 10,
    network: Network = None,
    method: Method | Sequence[Method] = Flipout(),  # noqa: B008
    steps: int = 200,
    seed: int = 0,
    **options: Any,
) -> Iterator[Round]:
    """Label `start` random rows of `pool`, train, label `add` more, and so on (Gal et al. 2017).

    `label(rows)` returns the classes of those row numbers. With "entropy", the next rows are those with the
    highest −Σ p log p under the last model; with "random", any. Each round yields its `rows`, `labels` and
    `trained` model, so stop when you like. The other options are those of `train`.

    An `InvariantPrior` needs no labels, so it is learned once on the pool. Section 7.4 of Sarr's thesis
    learns it again each round on the labelled rows.

    >>> pool = np.linspace(-1, 1, 50)[:, None]
    >>> rounds = active_learning(pool, lambda rows: pool[rows, 0] > 0, [False, True], rounds=2, steps=5)
    >>> [len(each.rows) for each in rounds]
    [10, 20]
    """
    one_of(acquisition, "acquisition", _ACQUISITIONS)
    if not callable(label):
        raise InputError("Expected label to be a function of row numbers. For an array y, pass y.take.")
    if "checkpoint" in options:
        raise InputError(
            "Each round trains afresh, so it has no checkpoint. Save each round's model instead."
        )
    for name, value in {"rounds": rounds, "start": start, "add": add}.items():
        whole(value, name)
    whole(seed, "seed", 0)
    run, own = _unlabelled_run(pool, classes, network, seed, options)
    methods = [_with_learned_prior(each, run) for each in methods_of(method)]
    options |= {"network": own, "method": methods, "steps": steps, "classes": run.classes, "seed": seed}

    options["modality"] = run.form.modality

    def each_round() -> Iterator[Round]:
        left = generator(seed, "acquisition").permutation(len(run.examples))
        rows, labels = left[:0], list[str]()
        for number in range(rounds):
            new, left = np.split(left, [add if number else start])
            rows, labels = np.concatenate([rows, new]), labels + _asked(label, new)
            trained = train(take(run.examples.rows, rows), labels, **options)
            yield Round(rows, labels, trained)
            if not len(left):
                return
            if acquisition == "entropy" and number + 1 < rounds:
                scores = trained.predict(take(run.examples.rows, left))
                left = left[np.argsort(-entropy(scores), kind="stable")]

    return each_round()


def _asked(label: Callable[[Ints], Any], rows: Ints) -> list[str]:
    names, places = distinct_names(label(rows.copy()))
    if len(places) != len(rows):
        raise InputError(f"Expected one label for each of the {len(rows)} rows asked for, got {len(places)}.")
    return [names[place] for place in places]


def _unlabelled_run(
    pool: Any, classes: Sequence[Any], network: Network, seed: int, options: dict[str, Any]
) -> tuple[Run, Network]:
    """A run on the whole pool, and the network that every round starts from. No label is bought in vain."""
    preprocessing = preprocessing_of(options.get("resize"), options.get("mean"), options.get("std"))
    data = open_data(
        pool,
        modality=options.get("modality"),
        label_column=label_column_of(pool, options.get("label_column")),
    )
    form, names = form_of(data, preprocessing), classes_of(classes, data, [])
    examples = Examples(form.rows(data), np.zeros(len(data.rows), dtype=np.intp))
    device = device_named(options.get("device", "cpu"))
    with seeded(generator(seed, "network")):
        own = started(network, form, names, examples)
        module = Blueprint(preprocessing=preprocessing).normalised(copy.deepcopy(own)).to(device)
        check_fit(module, form.tensor(examples.first(2).rows, device), names)
    return Run(module, examples, form, names, device, seed, options.get("progress")), own


def _with_learned_prior(method: Method, run: Run) -> Method:
    if not isinstance(method, Flipout) or not isinstance(method.prior, InvariantPrior):
        return method
    make_bayesian(run.network)
    return replace(method, prior=method.prior.learn(run, method.prior_std))
