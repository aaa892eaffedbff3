"""Reading true tags. Truths have a column for each tag, and a last that counts those the model lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.tags import NO_TAG, Tags, tag_table, tag_texts
from shiftgauge.tasks.multilabel.head import HEAD

_FEW_POSITIVES, _FEW_ROWS = 10, 200


def _has_rows(labels: Any) -> bool:
    return not isinstance(labels, str | bytes) and hasattr(labels, "__len__")


def cells(labels: Any, classes: Sequence[str] | None) -> Any:
    """One text for each row. A row with no label stays blank, and one with no tag does not."""
    if not _has_rows(labels):
        return labels
    index = getattr(labels, "index", None)
    blank, filled = _filled(labels)
    texts = np.full(len(blank), "", dtype=object)
    if not blank.all():
        texts[~blank] = tag_texts(filled, classes or ())
    if not hasattr(index, "get_indexer"):
        return texts
    import pandas as pd  # The caller has imported it.

    return pd.Series(texts, index=index, dtype=object)


def _filled(labels: Any) -> tuple[Bools, Any]:
    """Which rows are blank, and the others."""
    labels = labels.toarray() if hasattr(labels, "toarray") else labels
    if len(getattr(labels, "shape", ())) != 2:
        rows = labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels)
        blank = np.array([_is_blank(row) for row in rows], dtype=bool)
        return blank, [row for row, skipped in zip(rows, blank.tolist(), strict=True) if not skipped]
    table = np.asarray(labels.detach().cpu() if hasattr(labels, "detach") else labels)
    blank = (
        np.vectorize(_is_blank, otypes=[bool])(table) if table.dtype.kind in "OU" else table != table
    ).all(axis=1)
    if not blank.any():
        return blank, labels
    return blank, labels.filter(~blank) if hasattr(labels, "schema") else labels[~blank]


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return not hasattr(cell, "__iter__") and not name_of(cell).strip()


def names_in(labels: Any, count: int) -> Sequence[str] | None:
    return HEAD.names(_filled(labels)[1], count, None) if _has_rows(labels) else None


def read(cells: Any, predictions: Tags, few: bool = False) -> tuple[Ints, list[Notice]]:
    tags = predictions.classes
    # With a last cell that is no list, tags named 0 and 1 are not taken for marks.
    quoted = any(isinstance(cell, str) and cell.startswith('["') for cell in cells)
    found, unknown = tag_table([*cells, NO_TAG] if quoted else cells, tags)
    known, others = np.hsplit(found[: len(cells)], [len(tags)])
    if unknown and not known.any() and (not few or len(cells) >= _FEW_POSITIVES):
        raise InputError(
            f"Expected labels among the model's tags ({listed(tags)}), got only {listed(unknown)}. "
            "Rename them, or name the model's outputs with classes= (--classes)."
        )
    truths = np.empty((len(known), len(tags) + 1), dtype=np.int8)
    truths[:, :-1], truths[:, -1] = known, others.sum(axis=1).clip(max=127)
    message = f"The labels have tags that the model lacks: {listed(unknown)}. Each counts as a miss"
    notices = (
        [Notice("unknown_label", f"{message}, on {others.any(axis=1).sum():,} rows.")] if unknown else []
    )
    return truths, notices


def read_source(cells: Any, predictions: Tags, order_assumed: bool) -> tuple[Ints, list[Notice]]:
    truths, notices = read(cells, predictions)
    positives, tags = truths[:, :-1].sum(axis=0), np.array(predictions.classes, dtype=object)
    if not positives.any():
        raise InputError("Expected some labelled rows to have a tag, but none has. Check the labels' column.")
    if len(truths) < _FEW_ROWS:
        message = (
            f"Only {len(truths)} labelled rows were given, so intervals are wide. 500 or more is better."
        )
        notices.append(Notice("few_labelled_rows", message))
    if len(rare := tags[positives < _FEW_POSITIVES]):
        message = f"Under {_FEW_POSITIVES} labelled rows have each of the tags {listed(rare)}"
        notices.append(Notice("rare_tags", f"{message}, so the estimate for each of them is rough."))
    if order_assumed and (swapped := _swapped(predictions, truths)):
        message = f"The scores of {listed(swapped)} follow another tag's labels better than their own."
        notices.append(Notice("class_order", f"{message} Name the outputs in their order with classes=."))
    return truths, notices


def _swapped(predictions: Tags, truths: Ints) -> list[str]:
    """The tags whose scores go far better with another's labels."""
    step = -(-truths.size // 2_000_000)
    scores, marks = (part - part.mean(axis=0) for part in (predictions.log_odds[::step], truths[::step, :-1]))
    alike = scores.T @ marks / (np.outer(*(np.linalg.norm(part, axis=0) for part in (scores, marks))) + 1e-12)
    beaten = alike.max(axis=1) > 2 * alike.diagonal().clip(0) + 5 / np.sqrt(len(scores))
    return [predictions.classes[at] for at in np.flatnonzero(beaten & marks.any(axis=0))]
