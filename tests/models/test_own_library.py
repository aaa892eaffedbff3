"""The contract with each library: a wrapped model gives the scores and decisions of its own call."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import torch
import transformers
import xgboost
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from shiftgauge.stress import scheduling
from tests.models import samples

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

plan = scheduling.plan
ROWS = 67
RNG = np.random.default_rng(0)
PLACES = {2: (RNG.random(ROWS) < 0.3).astype(int), 3: RNG.integers(3, size=ROWS)}
X = (RNG.normal(size=(ROWS, 4)) + np.c_[1.5 * np.eye(3)[PLACES[3]], PLACES[2]]).astype(np.float32)
NAMES = {"places": [0, 1, 2], "from 1": [1, 2, 3], "words": ["a b", "a-b", "moth"]}
FRAME = pd.DataFrame(X.astype(float).round(3), columns=["blood A+", "blood A-", "age", "risk"]).assign(
    plan=pd.Categorical(np.array(["team", "gold", "basic"])[PLACES[3]], ["team", "gold", "basic"]),
    band=pd.Categorical(np.array(["20", "3"])[PLACES[2] ^ (RNG.random(ROWS) < 0.2)], ["3", "20"]),
)


class Case(NamedTuple):
    model: Any
    x: Any
    y: Any
    scores: Any
    """What the library gives, as probabilities."""
    decisions: Any
    options: dict = {}  # noqa: RUF012


def labels(count, names="places"):
    return np.array(NAMES[names])[PLACES[count]]


def from_margins(margins):
    margins = np.reshape(margins, (len(margins), -1))
    return softmax(np.c_[0 * margins, margins] if margins.shape[1] == 1 else margins, axis=1)


def from_shares(shares):
    return np.c_[1 - shares, shares] if shares.ndim == 1 else shares / shares.sum(axis=1, keepdims=True)


def as_file(folder):
    """The frame as a user's file has it: without its types, in another order, and with an id."""
    FRAME[FRAME.columns[::-1]].assign(id=[f"r{row}" for row in range(ROWS)]).to_csv(
        folder / "x.csv", index=False
    )
    return folder / "x.csv"


def exported(make, count, names, options, folder):
    y, path = labels(count, names), folder / "model.onnx"
    model = make().fit(X, y)
    path.write_bytes(skl2onnx.to_onnx(model, X[:1], options=options or None).SerializeToString())
    label, scores, *more = onnxruntime.InferenceSession(path).run(None, {"X": X})
    if options.get("zipmap") == "columns":
        scores = np.column_stack([scores, *more])
    scores = pd.DataFrame(scores).to_numpy()
    raw = options.get("raw_scores") or not hasattr(model, "predict_proba")
    decisions = model.classes_[label] if options.get("nocl") else label
    stated = {"classes": model.classes_} if names == "from 1" and options.get("nocl") else {}
    return Case(path, X, y, from_margins(scores) if raw else scores, decisions, stated)


def balanced():
    """Its decisions are often not its likeliest class."""
    return SVC(probability=True, class_weight="balanced", random_state=0)


EXPORTS = [
    (balanced, 2, names, options)
    for names in NAMES
    for options in (
        {},
        {"zipmap": False},
        {"zipmap": "columns"},
        {"zipmap": False, "output_class_labels": True},
    )
]
EXPORTS += [
    (LogisticRegression, 3, names, {"zipmap": zipmap, "nocl": True})
    for names in ("from 1", "words")
    for zipmap in (True, False)
]
EXPORTS += [
    (LogisticRegression, 2, "words", {"raw_scores": True}),
    (LogisticRegression, 3, "words", {"raw_scores": True, "zipmap": False}),
    (LogisticRegression, 3, "from 1", {"zipmap": "columns"}),
    (RandomForestClassifier, 3, "words", {"zipmap": False, "decision_leaf": True}),
    (LinearSVC, 2, "words", {}),
    (RidgeClassifier, 3, "from 1", {}),
    (SVC, 3, "words", {}),
]
EXPORTS = [
    (partial(m, 3, random_state=0) if m is RandomForestClassifier else m, *rest) for m, *rest in EXPORTS
]

LIGHT = {"min_child_samples": 5, "verbose": -1, "n_jobs": 1}
CAT = {"iterations": 4, "depth": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
light = partial(lightgbm.LGBMClassifier, n_estimators=4, **LIGHT)
xg = partial(xgboost.XGBClassifier, n_estimators=4, enable_categorical=True, n_jobs=1)


class Cat(catboost.CatBoostClassifier):
    """scikit-learn cannot clone one that was made with `cat_features`, so they are given when fitting."""

    def fit(self, x, y):
        return super().fit(x, y, cat_features=["plan", "band"])


cat = partial(Cat, **CAT)
WRAPPERS = {
    "bare": lambda make: make(),
    "calibrated": lambda make: CalibratedClassifierCV(make(), cv=2),
    "voting": lambda make: VotingClassifier([("a", make()), ("b", make())], voting="soft"),
    "stacking": lambda make: StackingClassifier([("a", make())], cv=2),
    "search": lambda make: GridSearchCV(make(), {"learning_rate": [0.3]}, cv=2),
    "pipeline in a wrapper": lambda make: FixedThresholdClassifier(make_pipeline(make()), threshold=0.3),
    "tuned": lambda make: TunedThresholdClassifierCV(make(), cv=2, thresholds=5),
    "frozen": lambda make: CalibratedClassifierCV(FrozenEstimator(make().fit(FRAME, PLACES[2])), cv=2),
}
ESTIMATORS = {
    f"{library} {wrapper}": (partial(WRAPPERS[wrapper], make), 2)
    for library, make in {"lightgbm": light, "xgboost": xg, "catboost": cat}.items()
    for wrapper in (WRAPPERS if make is light else ("bare", "calibrated", "search"))
}
SCALING = make_column_transformer((StandardScaler(), ["age"]), ("passthrough", ["plan"]))
SCALING.set_output(transform="pandas")
ESTIMATORS |= {
    "lightgbm behind a step": (lambda: CalibratedClassifierCV(make_pipeline(SCALING, light()), cv=2), 3),
    "xgboost behind a step": (lambda: CalibratedClassifierCV(make_pipeline(SCALING, xg()), cv=2), 3),
    "lightgbm one against all": (partial(light, objective="multiclassova"), 3),
    "catboost one against all": (partial(cat, loss_function="MultiClassOneVsAll"), 3),
    "xgboost softmax": (partial(xg, objective="multi:softmax"), 3),
    "one against the rest": (lambda: OneVsRestClassifier(light()), 3),
}


def estimator(make, count, folder):
    model = make().fit(FRAME, y := labels(count))
    return Case(
        model, as_file(folder), y, from_shares(model.predict_proba(FRAME)), model.predict(FRAME).ravel()
    )


def with_margins(make, output, folder):
    model = make().fit(X, y := labels(2))
    if output:
        return Case(
            model, X, y, from_margins(model.decision_function(X)), model.predict(X), {"output": output}
        )
    if isinstance(model, xgboost.XGBClassifier):
        return Case(model, X, y, from_margins(model.predict(X, output_margin=True)), model.predict(X))
    margins = model.predict(X, raw_score=True)
    return Case(model, X, y, from_margins(margins), (margins > 0).astype(int))


def logistic_loss(truth, margins):
    shares = from_margins(margins)[:, 1]
    return shares - truth, shares * (1 - shares)


def native(library, objective, count, folder):
    """Each stops early, against labels that are not its own."""
    y, classes = PLACES[count], {"num_class": count} if count > 2 else {}
    other = np.where(np.arange(ROWS) % 3, y, np.roll(y, 1))
    if library == "xgboost":
        train, valid = (xgboost.DMatrix(FRAME, each, enable_categorical=True) for each in (y, other))
        options = {"evals": [(valid, "v")], "early_stopping_rounds": 2, "verbose_eval": False}
        model = xgboost.train({"objective": objective, "nthread": 1, **classes}, train, 20, **options)
        scores = from_margins(model.predict(train, output_margin=True))
    elif library == "lightgbm":
        train = lightgbm.Dataset(FRAME, y)
        options = {
            "valid_sets": [train.create_valid(FRAME, other)],
            "callbacks": [lightgbm.early_stopping(2)],
        }
        model = lightgbm.train({"objective": objective, "eta": 0.4, **classes, **LIGHT}, train, 20, **options)
        scores = from_shares(model.predict(FRAME))
        model = lightgbm.Booster(model_str=model.model_to_string()) if count == 2 else model
    else:
        train, valid = (catboost.Pool(FRAME, each, cat_features=["plan", "band"]) for each in (y, other))
        model = catboost.train(train, {**CAT, "loss_function": objective}, eval_set=valid)
        scores = from_shares(model.predict(FRAME, prediction_type="Probability"))
    return Case(model, as_file(folder), y, scores, scores.argmax(axis=1))


NATIVE = [
    *(("xgboost", name, 2) for name in ("binary:logistic", "binary:logitraw", "binary:hinge")),
    *(("xgboost", name, 3) for name in ("multi:softprob", "multi:softmax")),
    *(("lightgbm", name, 2) for name in ("binary", "cross_entropy")),
    *(("lightgbm", name, 3) for name in ("multiclass", "multiclassova")),
    ("catboost", "Logloss", 2),
    ("catboost", "MultiClass", 3),
]


def pipeline(family, padding, options, folder):
    samples.tiny_text_classifier(folder, family=family, pads=padding is not None)
    model = transformers.pipeline("text-classification", str(folder), device="cpu", **options)
    model.tokenizer.padding_side = padding or "right"
    texts = samples.rows_of("text", 23)
    found = [{item["label"]: item["score"] for item in model(text, top_k=None)} for text in texts]
    scores = pd.DataFrame(found)[["POSITIVE", "NEGATIVE"]].to_numpy()
    decisions = np.array([model(text)[0]["label"] for text in texts])
    read = from_margins if options.get("function_to_apply") == "none" else from_shares
    return Case(model, texts, decisions, read(scores), decisions)


PIPELINES = [
    *((family, side, {}) for family in ("DistilBert", "GPT2") for side in ("left", "right")),
    ("GPT2", None, {}),
    ("FNet", "right", {}),  # It has no attention mask.
    ("GPT2", "left", {"padding": "max_length", "max_length": 32, "truncation": True}),
    ("DistilBert", "right", {"truncation": True, "max_length": 6}),
    ("DistilBert", "right", {"function_to_apply": "sigmoid"}),
    ("DistilBert", "right", {"function_to_apply": "none"}),
]


class Heads(NamedTuple):
    hidden: Any
    head: Any


class Network(torch.nn.Module):
    def __init__(self, wrap):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.head, self.wrap = torch.nn.Linear(4, 8), torch.nn.Linear(8, 3), wrap

    def forward(self, rows):
        hidden = self.body(rows)
        return self.wrap(hidden, self.head(hidden))


MODULES = {
    "tuple": (lambda hidden, logits: (logits, hidden), None),
    "tuple with the scores second": (lambda hidden, logits: (hidden, logits), 1),
    "tuple with no loss": (lambda hidden, logits: (None, logits), 1),
    "named tuple": (Heads, "head"),
    "dict": (lambda hidden, logits: {"hidden": hidden, "probs": logits.softmax(1)}, None),
    "dict with two heads": (lambda hidden, logits: {"logits": -logits, "main": logits}, "main"),
}


def module(wrap, output, folder):
    with torch.no_grad():
        scores = Network(lambda _, logits: logits.softmax(1))(torch.tensor(X)).numpy()
    return Case(Network(wrap), X, scores.argmax(axis=1), scores, scores.argmax(axis=1), {"output": output})


def title(*parts):
    return " ".join(str(getattr(getattr(part, "func", part), "__name__", part)) for part in parts)


CASES = {
    **{title("onnx", *export): partial(exported, *export) for export in EXPORTS},
    **{name: partial(estimator, *parts) for name, parts in ESTIMATORS.items()},
    "decision function by name": partial(with_margins, balanced, "decision_function"),
    "xgboost logitraw": partial(with_margins, partial(xg, objective="binary:logitraw"), None),
    "lightgbm with a loss of its own": partial(with_margins, partial(light, objective=logistic_loss), None),
    **{title("native", *booster): partial(native, *booster) for booster in NATIVE},
    **{title("pipeline", *parts): partial(pipeline, *parts) for parts in PIPELINES},
    **{f"torch {name}": partial(module, *parts) for name, parts in MODULES.items()},
}


@pytest.mark.parametrize("name", CASES)
def test_a_wrapped_model_gives_what_its_own_library_gives(name, tmp_path):
    model, x, y, scores, decisions, options = CASES[name](tmp_path)
    leaflet = samples.fitted(model, x, y, stress_tests=1, **options)
    assert leaflet.source_accuracy == pytest.approx(np.mean(decisions == y))
    assert not samples.codes(leaflet) & {"batch_dependent", "output_assumed", "scores_against_decisions"}
    # Fitting ran all the rows at once and some alone. Here they go in batches of 22, and one is left.
    found = leaflet.predict(model, FRAME if isinstance(x, Path) else x, batch_size=22)
    np.testing.assert_allclose(found.probabilities, scores, atol=1e-4)
    assert [found.classes[place] for place in found.decisions] == [*map(str, decisions)]
