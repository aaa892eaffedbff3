"""Regressors and taggers keep the adapters' contract: their own library's answers, and no other model's."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
import xgboost
from scipy.special import expit
from skl2onnx import to_onnx
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shiftgauge as sg
from shiftgauge import training
from shiftgauge.leaflet.leaflet import contents_of
from tests.models import samples

X = samples.rows_of("table", 80)
NOISE = np.random.default_rng(1).normal(size=(80, 3))
NUMBERS = np.exp(X[:, 0] / 2) + NOISE[:, 0] ** 2 / 10
MARKS = (X[:, :3] + NOISE / 2 > 0).astype(int)
TAGS = ["sport", "art", "news"]
FRAME = pd.DataFrame(MARKS, columns=TAGS)
LISTS = [[tag for tag, mark in zip(TAGS, row, strict=True) if mark] for row in MARKS]
CAT = {"iterations": 3, "depth": 2, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"verbose": -1, "min_data_in_leaf": 5, "num_threads": 1}


def number(batch):
    return np.exp(batch[:, 0] / 2)


def margins(batch):
    return 3 * batch[:, :3]


def fit(model, x, y=None, **options):
    return samples.fitted(model, x, y, stress_tests=1, **options)


def xgboost_native(y, objective):
    return xgboost.train({"objective": objective, "nthread": 1}, xgboost.DMatrix(X, y), 3)


def own_numbers(model):
    return model.predict(xgboost.DMatrix(X) if isinstance(model, xgboost.Booster) else X)


REGRESSORS = {
    "pipeline": lambda y: make_pipeline(StandardScaler(), Ridge()).fit(X, y),
    "in logarithms": lambda y: TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1).fit(
        X, y
    ),
    "xgboost": lambda y: xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(X, y),
    "xgboost.train": lambda y: xgboost_native(y, "count:poisson"),
    "lightgbm": lambda y: lightgbm.LGBMRegressor(n_estimators=3, **LIGHT).fit(X, y),
    "lightgbm.train": lambda y: lightgbm.train(LIGHT | {"objective": "poisson"}, lightgbm.Dataset(X, y), 3),
    "catboost": lambda y: catboost.CatBoostRegressor(**CAT).fit(X, y),
    "catboost counts": lambda y: catboost.CatBoostRegressor(loss_function="Poisson", **CAT).fit(X, y),
}


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_says_what_it_is_and_gives_its_own_numbers(name):
    counts = (3 * NUMBERS).round()
    model = REGRESSORS[name](counts)
    leaflet = fit(model, X, counts)
    np.testing.assert_allclose(leaflet.predict(model, X).values, own_numbers(model), rtol=1e-6)
    assert leaflet.source_value == pytest.approx(np.abs(own_numbers(model) - counts).mean())
    with pytest.raises(sg.InputError, match="not the model"):
        leaflet.predict(REGRESSORS[name](counts + X[:, 1].clip(0)), X)


def own_tags(model):
    if isinstance(model, xgboost.Booster):
        return (chances := own_numbers(model)), chances > 0.5
    scores = model.predict_proba(X) if hasattr(model, "predict_proba") else expit(model.decision_function(X))
    return np.column_stack([part[:, 1] for part in scores]) if isinstance(
        scores, list
    ) else scores, model.predict(X)


TAGGERS = {
    "one against rest": lambda y: make_pipeline(
        StandardScaler(), OneVsRestClassifier(LogisticRegression())
    ).fit(X, y),
    "one for each": lambda y: MultiOutputClassifier(LogisticRegression()).fit(X, y),
    "chain": lambda y: ClassifierChain(LogisticRegression(), order=[2, 0, 1]).fit(X, y),
    "forest": lambda y: RandomForestClassifier(4, random_state=0).fit(X, y),
    "margins": lambda y: RidgeClassifier().fit(X, y),
    "network": lambda y: MLPClassifier(4, solver="lbfgs", tol=0.05, random_state=0).fit(X, y),
    "xgboost": lambda y: xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y),
    "xgboost.train": lambda y: xgboost_native(y, "binary:logistic"),
    "catboost": lambda y: catboost.CatBoostClassifier(loss_function="MultiLogloss", **CAT).fit(X, y),
}


@pytest.mark.parametrize("name", TAGGERS)
def test_a_tagger_gives_its_own_scores_and_decisions(name):
    model = TAGGERS[name](MARKS)
    leaflet = fit(model, X, FRAME)
    found, (chances, decisions) = leaflet.predict(model, X), own_tags(model)
    assert found.classes == tuple(TAGS)
    np.testing.assert_allclose(found.probabilities, chances, atol=1e-6)
    np.testing.assert_array_equal(found.decisions, decisions)
    with pytest.raises(sg.InputError, match="not the model"):
        leaflet.predict(TAGGERS[name](MARKS[:, ::-1].copy()), X)


def exported(model, folder, **options):
    (folder / "model.onnx").write_bytes(to_onnx(model, X[:1], **options).SerializeToString())
    return folder / "model.onnx"


def test_an_exported_regressor_is_the_same_model(tmp_path):
    ratings = (3 * NUMBERS).round()
    model = Ridge().fit(X, ratings)
    file = exported(model, tmp_path)
    np.testing.assert_allclose(fit(file, X, ratings).predict(model, X).values, model.predict(X))
    assert fit(file, X, NUMBERS > 1, score_kind="logits").task == "classification"


@pytest.mark.parametrize("name", ["one for each", "forest", "network"])
def test_an_exported_tagger_is_the_same_model(name, tmp_path):
    model = TAGGERS[name](MARKS)
    file = exported(model, tmp_path, options={"zipmap": False})
    leaflet = fit(file, X, [", ".join(tags) for tags in LISTS], classes=TAGS)
    for found in (leaflet.predict(file, X), leaflet.predict(model, X)):
        np.testing.assert_allclose(found.probabilities, own_tags(model)[0], atol=1e-5)
    np.testing.assert_array_equal(leaflet.predict(file, X).decisions, model.predict(X))


@pytest.mark.parametrize(("modality", "width"), [("image", 1), ("signal", 1), ("signal", 3)])
def test_a_module_gives_its_own_outputs(modality, width):
    x = samples.rows_of(modality, 80)
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(x[0].size, width))
    inputs = torch.tensor(x).permute(0, 3, 1, 2) / 255 if modality == "image" else torch.tensor(x)
    found = fit(module, x, NUMBERS if width == 1 else FRAME).predict(module, x)
    own = module(inputs).detach().numpy()
    np.testing.assert_allclose(found.values[:, None] if width == 1 else found.log_odds, own, atol=1e-6)


@pytest.mark.parametrize(
    ("problem", "names", "y"),
    [("regression", ["stars"], NUMBERS.round()), ("multi_label_classification", TAGS[::-1], LISTS)],
)
def test_a_hub_model_gives_what_its_pipeline_gives(problem, names, y, tmp_path):
    texts = samples.rows_of("text", 20)
    folder = samples.tiny_text_classifier(tmp_path, problem_type=problem, id2label=dict(enumerate(names)))
    pipeline = transformers.pipeline("text-classification", str(folder))
    own = [{each["label"]: each["score"] for each in row} for row in pipeline(texts, top_k=None)]
    found = fit(pipeline, texts, y[:20]).predict(folder, texts)
    scores = found.probabilities if found.classes else found.values[:, None]
    np.testing.assert_allclose(scores, pd.DataFrame(own)[names], atol=1e-5)


@pytest.mark.parametrize(("unit", "level"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_a_regression_is_known_on_the_scale_of_its_predictions(unit, level):
    def model(batch):
        return level + unit * number(batch.astype(float))

    leaflet = fit(model, X, level + unit * NUMBERS + 0.5 * (unit > 1))
    assert "model_unchecked" not in samples.codes(leaflet.estimate(lambda b: model(b).astype("float32"), X))
    with pytest.raises(sg.InputError, match="not the model"):
        leaflet.predict(lambda batch: model(batch) + unit / 20, X)
    with pytest.raises(sg.InputError, match="for regression, as the leaflet is, got one for classification"):
        leaflet.predict(LogisticRegression().fit(X, MARKS[:, 0]), X, check_model=False)


def test_thresholds_are_kept_and_come_before_the_models_own_decisions():
    model = TAGGERS["one for each"](MARKS)
    leaflet = fit(model, X, FRAME, thresholds={"art": 0.2}, second_model=margins)
    found = leaflet.predict(model, X, second_model=margins)
    for each in (found, found.second):
        np.testing.assert_array_equal(each.decisions, each.probabilities >= [0.5, 0.2, 0.5])
    assert (found.views[:, 0] == found.decisions).mean() > 0.95


def test_every_form_of_tags_gives_one_leaflet(tmp_path):
    by_pairs = MultiOutputClassifier(LogisticRegression()).fit(X, MARKS).predict_proba
    np.savez(tmp_path / "a.npz", x=X, y=MARKS, classes=TAGS)
    table = pd.DataFrame(X, columns=list("abcde"))
    table.assign(label=["|".join(tags) for tags in LISTS]).to_csv(tmp_path / "a.csv", index=False)
    table.join(FRAME).to_csv(tmp_path / "b.csv", index=False)

    def on_file(batch):
        return by_pairs(np.asarray(batch))

    leaflets = [
        fit(by_pairs, X, FRAME, sites={"lyon": (X, LISTS)}),
        fit(by_pairs, X, LISTS, classes=TAGS),
        fit(by_pairs, tmp_path / "a.npz"),
        fit(on_file, tmp_path / "a.csv", classes=TAGS, task="multilabel"),
        fit(on_file, tmp_path / "b.csv", label_column="sport, art,news"),
        fit(lambda batch: by_pairs(batch)[1:] + by_pairs(batch)[:1], X, LISTS),
    ]
    assert [leaflet.classes for leaflet in leaflets] == [tuple(TAGS)] * 5 + [tuple(sorted(TAGS))]
    [site] = [test.value for test in contents_of(leaflets[0]).tests if test.kind == "site"]
    assert [leaflet.source_value for leaflet in leaflets] == pytest.approx([site] * 6)
    assert leaflets[4].estimate(on_file, tmp_path / "b.csv", labels="sport,art,news").value == pytest.approx(
        site
    )


def test_a_regressions_stress_tests_keep_the_true_number():
    x = samples.rows_of("signal", 80)

    def model(batch):
        return batch.std(axis=(1, 2))

    leaflet = sg.fit(model, x, model(x) + NOISE[:, 0] / 50, budget=19, sites={"lyon": (x, model(x) + 1)})
    tests = {test.name: test.value for test in contents_of(leaflet).tests}
    assert {name.split()[0] for name in tests} == {*sg.shifts.names("signal"), "lyon"} - {
        *("amplitude", "speed", "time_shift", "time_warp")
    }
    assert tests["lyon"] == pytest.approx(1) and tests["gaussian_noise 3"] > 3 * leaflet.source_value


@pytest.mark.parametrize(
    ("model", "y", "options", "message"),
    [
        (number, (3 * NUMBERS).round(), {}, 'pass task="regression"'),
        (lambda batch: (3 * number(batch)).astype(int), (3 * NUMBERS).round(), {}, 'pass task="regression"'),
        (margins, [", ".join(tags) for tags in LISTS], {}, 'pass task="multilabel"'),
        (margins, NOISE, {}, "For several targets"),
        (Ridge().fit(X, NOISE), NOISE, {}, "For several targets"),
        (number, NOISE, {"task": "regression"}, "one of them at a time"),
        (number, np.where(np.arange(80) == 7, np.nan, NUMBERS), {}, "row 7"),
        (lambda batch: np.where(batch[:, 0] > 1, np.nan, 1), NUMBERS, {}, "skip_bad=True"),
        (number, NUMBERS, {"thresholds": 0.3}, "no use for thresholds="),
        (margins, MARKS[:, 0], {"thresholds": 0.3}, "no use for thresholds="),
        (margins, FRAME, {"thresholds": {"food": 0.3}}, "Use the tags' names"),
        (margins, [["a", "b"]] * 80, {}, "classes="),
        (number, NUMBERS, {"task": "ranking"}, "Expected a task among"),
        (Ridge().fit(X, NUMBERS), MARKS[:, 0], {"task": "classification"}, "got one for regression"),
        (number, NUMBERS, {"second_model": LogisticRegression().fit(X, MARKS[:, 0])}, "Expected a second"),
        (RandomForestClassifier(1).fit(X, MARKS * 2), MARKS, {}, "several outputs with other classes"),
        (xgboost_native(MARKS[:, 0], "rank:pairwise"), NUMBERS, {}, "objective is 'rank:pairwise'"),
        (
            lambda batch: [{"boxes": row, "scores": row} for row in batch],
            [[[0, 1, 2, 3]]] * 80,
            {},
            "MeanAudit",
        ),
        (lambda batch: np.ones((len(batch), 9, 6)), MARKS[:, 0], {}, "MeanAudit"),
        (lambda batch: [row[row > 0] for row in batch], MARKS[:, 0], {}, "MeanAudit"),
        (lambda batch: ["Once upon a time"] * len(batch), ["A story"] * 80, {}, "MeanAudit"),
    ],
)
def test_what_leaves_doubt_or_cannot_be_served_is_refused(model, y, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.fit(model, X, y, budget=5, **options)


def test_two_fractions_stay_classes():
    assert fit(lambda batch: batch[:, 0], X, 0.5 + (X[:, 0] > 0)).classes == ("0.5", "1.5")


@pytest.mark.parametrize(("model", "y"), [(number, NUMBERS), (margins, FRAME), (margins, LISTS)])
def test_advice_and_training_are_for_classifiers(model, y):
    with pytest.raises(sg.InputError, match="only classifiers"):
        sg.advise(model, X, y, X)
    with pytest.raises(sg.InputError, match="only classifiers"):
        training.train(X, y)


def test_the_command_takes_the_task_and_thresholds(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", x=X, y=NUMBERS.round())
    np.savez(tmp_path / "b.npz", x=X, y=MARKS, classes=TAGS)
    common = "fit", "-o", tmp_path / "leaflet", "--budget", 5
    assert (
        samples.command(capsys, *common, f"{__name__}:number", tmp_path / "a.npz", "--task", "regression")[0]
        == 0
    )
    assert sg.load(tmp_path / "leaflet").task == "regression"
    assert (
        samples.command(capsys, *common, f"{__name__}:margins", tmp_path / "b.npz", "--thresholds", "0.9")[0]
        == 0
    )
    found = sg.load(tmp_path / "leaflet").predict(margins, X)
    np.testing.assert_array_equal(found.decisions, found.probabilities >= 0.9)
