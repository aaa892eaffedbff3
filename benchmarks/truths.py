"""The true value of every metric, worked out apart from the product."""

import warnings

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score


def costs_for(classes):
    """Missing the last class costs 1, and any other mistake 0.2."""
    costs = 0.2 * (1 - np.eye(classes))
    costs[-1] *= 5
    return costs


def true_metrics(domain):
    """NaN where a metric has no value."""
    classes, labels, decisions = domain.predictions.classes, domain.labels, domain.predictions.decisions
    # The last row holds the classes that the model lacks.
    table = confusion_matrix(labels, decisions, labels=[*range(len(classes)), -1])[:, :-1] / len(labels)
    hits, decided, actual = table.diagonal(), table.sum(axis=0), table.sum(axis=1)[:-1]
    scores, costs = domain.predictions.log_probabilities, costs_for(len(classes))
    ranked = np.flatnonzero((actual > 0) & (actual < 1 - 1e-9))
    with warnings.catch_warnings(action="ignore"):
        by_class = {
            "precision": hits / decided,
            "recall": hits / actual,
            "f1": 2 * hits / (decided + actual),
            "specificity": 1 - (decided - hits) / (1 - actual),
        }
        area = np.mean([roc_auc_score(labels == k, scores[:, k]) for k in ranked])
    truth = {f"macro_{kind}": np.nanmean(values) for kind, values in by_class.items()}
    by_class["average_precision"] = [
        average_precision_score(labels == k, scores[:, k]) if actual[k] else np.nan
        for k in range(len(classes))
    ]
    for kind, values in by_class.items():
        truth |= {f"{kind}:{name}": value for name, value in zip(classes, values, strict=True)}
    return truth | {
        "accuracy": domain.accuracy,
        "balanced_accuracy": truth["macro_recall"],
        "macro_precision": np.nan_to_num(by_class["precision"])[decided + actual > 0].mean(),
        "roc_auc": area,
        "cost": (table * np.vstack([costs, costs.max(axis=0)])).sum(),
    }
