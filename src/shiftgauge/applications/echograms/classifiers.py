"""The thesis's four classifiers. Each is stored as plain arrays, so that its file needs no pickle."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import logit

from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.core.checks import one_of
from shiftgauge.core.errors import require_extra
from shiftgauge.storage import records
from shiftgauge.storage.arrays import Array

Kind: TypeAlias = Literal["cnn", "mlp", "forest", "svm"]


class Setting(NamedTuple):
    thesis: float
    least: float
    most: float
    log: bool = False


def _dense(first: int, second: int, third: int, dropout: float) -> dict[str, Setting]:
    return {
        "dense_1": Setting(first, 5, 600),
        "dense_2": Setting(second, 5, 320),
        "dense_3": Setting(third, 5, 120),
        "dropout": Setting(dropout, 0.0, 0.95),
    }


# Table 10.2 of the thesis, whose ranges go on to 10,000 trees and a dropout of 1.
SETTINGS: dict[Kind, dict[str, Setting]] = {
    "cnn": {
        **{f"kernel_{layer}": Setting(size, 5, 60) for layer, size in enumerate((5, 59, 19), 1)},
        **_dense(260, 319, 101, 0.9),
    },
    "mlp": _dense(75, 105, 95, 0.6),
    "forest": {"trees": Setting(187, 10, 500, log=True), "leaf": Setting(24, 20, 50)},
    "svm": {"alpha": Setting(0.077, 0.0001, 0.1, log=True)},
}


def thesis_settings(kind: Kind) -> dict[str, float]:
    one_of(kind, "model", SETTINGS)
    return {name: setting.thesis for name, setting in SETTINGS[kind].items()}


class Classifier(records.Record):
    kind: Kind
    settings: dict[str, float]
    weights: dict[str, Array]

    @classmethod
    def fit(
        cls, kind: Kind, settings: Mapping[str, float], windows: Floats, bad: Bools, seed: int
    ) -> "Classifier":
        if kind == "forest":
            weights = _fit_forest(_inputs(windows), bad, settings, seed)
        elif kind == "svm":
            weights = _fit_svm(_inputs(windows), bad, settings, seed)
        else:
            _require_torch(kind)
            from shiftgauge.applications.echograms import networks

            weights = networks.fit(_inputs(windows), bad, settings, seed)
        return cls(kind=kind, settings=dict(settings), weights=weights)

    def score(self, windows: Floats) -> Floats:
        """Higher for a ping that is likelier to be bad, and above 0 where the model says so."""
        x = _inputs(windows)
        if self.kind == "forest":
            votes = sum(_leaf_shares(x, tree) for tree in self.weights.values()) / len(self.weights)
            return np.asarray(logit(np.clip(votes, 0.001, 0.999)))
        if self.kind == "svm":
            return x @ self.weights["slopes"] + self.weights["intercept"]
        _require_torch(self.kind)
        from shiftgauge.applications.echograms import networks

        return networks.score(x, self.weights, self.settings)


def _require_torch(kind: Kind) -> None:
    require_extra("torch", "echograms", f"The model {kind!r}, unlike 'forest' and 'svm',")


def _inputs(windows: Floats) -> Floats:
    """About unit scale. Below -100 dB all is noise, and no data would otherwise outweigh every echo."""
    return np.asarray((np.maximum(windows, -100) + 50) / 20, dtype=np.float32)


def _fit_svm(x: Floats, bad: Bools, settings: Mapping[str, float], seed: int) -> dict[str, Floats]:
    from sklearn.linear_model import SGDClassifier

    fitted = SGDClassifier(loss="hinge", alpha=settings["alpha"], random_state=seed).fit(x, bad)
    return {"slopes": fitted.coef_[0], "intercept": fitted.intercept_}


def _fit_forest(x: Floats, bad: Bools, settings: Mapping[str, float], seed: int) -> dict[str, Floats]:
    from sklearn.ensemble import RandomForestClassifier

    trees, leaf = int(settings["trees"]), int(settings["leaf"])
    forest = RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=seed).fit(x, bad)
    return {
        str(number): np.stack(
            [tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.value[:, 0, 1]]
        )
        for number, tree in enumerate(each.tree_ for each in forest.estimators_)
    }


def _leaf_shares(x: Floats, tree: Floats) -> Floats:
    """The share of bad pings in each row's leaf. scikit-learn can restore a tree only from a pickle."""
    (left, right, feature), (threshold, share) = tree[:3].astype(int), tree[3:]
    nodes = np.zeros(len(x), dtype=int)
    # A child is numbered after its parent, and a leaf has children of -1.
    while len(rows := np.flatnonzero(np.minimum(left[nodes], right[nodes]) > nodes)):
        at = nodes[rows]
        nodes[rows] = np.where(x[rows, feature[at]] <= threshold[at], left[at], right[at])
    return np.asarray(share[nodes])
