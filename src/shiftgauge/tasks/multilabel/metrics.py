"""The metrics of a tagger, from counts that have a row for each plausible outcome."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.tasks.base import Metric
from shiftgauge.tasks.classification.metrics import BY_CLASS, ratio
from shiftgauge.tasks.multilabel.outcomes import TagOutcomes

OVERALL: dict[str, Metric] = {}
BY_TAG = {
    kind: replace(BY_CLASS[kind], meaning=BY_CLASS[kind].meaning.replace("class", "tag"), undefined=undefined)
    for kind, undefined in {
        "precision": "No row is given the tag {}.",
        "recall": "No row seems to have the tag {}.",
        "f1": "No row is given the tag {}, or seems to have it.",
    }.items()
}


def _metric(title: str | None = None, **fields: Any) -> Callable[[Callable[[TagOutcomes], Floats]], Any]:
    """Register a formula under its function's name. Its docstring says what it means."""

    def add(formula: Callable[[TagOutcomes], Floats]) -> Any:
        kind, meaning = formula.__name__, (formula.__doc__ or "").removesuffix(".")
        described = title or kind.replace("_", " "), meaning[:1].lower() + meaning[1:]
        OVERALL[kind] = Metric(kind, *described, formula, **fields)
        return formula

    return add


def _tag_mean(kind: str, counts: TagOutcomes) -> Floats:
    """A tag with no value counts as 0, as it does in scikit-learn."""
    return np.asarray(np.nan_to_num(BY_TAG[kind].compute(counts)).mean(axis=1))


@_metric("micro F1")
def micro_f1(counts: TagOutcomes) -> Floats:
    """A blend of how many of all the true tags the model finds, and how many of its tags are right."""
    return np.nan_to_num(ratio(2 * counts.all_hits, counts.all_decided + counts.all_actual))


@_metric(undefined="No row is given any tag.")
def micro_precision(counts: TagOutcomes) -> Floats:
    """The share of all the given tags that are right."""
    return ratio(counts.all_hits, counts.all_decided)


@_metric(undefined="No row seems to have any tag.")
def micro_recall(counts: TagOutcomes) -> Floats:
    """The share of all the true tags that the model finds."""
    return ratio(counts.all_hits, counts.all_actual)


@_metric("macro F1 score")
def macro_f1(counts: TagOutcomes) -> Floats:
    """The F1 score of each tag, averaged over the tags."""
    return _tag_mean("f1", counts)


@_metric()
def macro_precision(counts: TagOutcomes) -> Floats:
    """The precision of each tag, averaged over the tags."""
    return _tag_mean("precision", counts)


@_metric()
def macro_recall(counts: TagOutcomes) -> Floats:
    """The recall of each tag, averaged over the tags."""
    return _tag_mean("recall", counts)


@_metric("Hamming loss", higher_is_better=False)
def hamming_loss(counts: TagOutcomes) -> Floats:
    """The share of the model's yes-or-no answers, one for each row and tag, that are wrong."""
    return np.asarray(
        (counts.all_decided + counts.all_actual - 2 * counts.all_hits) / counts.pairs.sizes.sum()
    )


@_metric()
def exact_match(counts: TagOutcomes) -> Floats:
    """The share of rows whose tags are all right, with none missing."""
    return np.asarray(1 - counts.by_row().wrong[:, 0, 0] / counts.by_row().sizes.sum())
