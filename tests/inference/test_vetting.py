"""What fitting notices about a model's outputs, and what it refuses."""

import catboost
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import shiftgauge as sg
from shiftgauge.models.columns import respelled
from shiftgauge.models.sklearn import SklearnModel
from tests.models import samples

X = samples.rows_of("table")
WEIGHTS = samples.weights_for(X, classes=2)
logits = samples.linear(WEIGHTS)
Y = logits(X).argmax(axis=1)


def graph(path, names, first):
    """A file with two outputs, of which the second holds the scores."""
    nodes = [helper.make_node("MatMul", ["x", f"w{place}"], [name]) for place, name in enumerate(names)]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 5])]
    return samples.save_graph(path, nodes, inputs, outputs, {"w0": first, "w1": WEIGHTS})


def test_a_named_output_is_remembered_and_a_misfit_is_refused(tmp_path, capsys):
    model = graph(tmp_path / "model.onnx", ["hidden", "head"], np.eye(5, dtype="float32"))
    np.savez(data := tmp_path / "data.npz", x=X, y=Y)
    fit = "fit", model, data, "-o", tmp_path / "a.leaflet", "--budget", 5
    status, printed = samples.command(capsys, *fit)
    assert status == 2 and "'hidden' (5 wide), 'head' (2 wide)" in " ".join(printed.split())
    status, printed = samples.command(capsys, *fit, "--output-name", "heads")
    assert status == 2 and "'hidden', 'head'" in " ".join(printed.split())
    status, printed = samples.command(capsys, *fit, "--output-name", "head")
    assert (status, printed["source_accuracy"]) == (0, 1)
    for form in (model, logits):
        np.testing.assert_array_equal(sg.load(tmp_path / "a.leaflet").predict(form, X).decisions, Y)
    advise = "advise", model, data, data, "--shifts", "gaussian_noise", "--output-name", "head"
    assert samples.command(capsys, *advise)[0] == 0


def test_a_usual_name_decides_and_a_tie_is_named(tmp_path):
    named = samples.fitted(graph(tmp_path / "a.onnx", ["aux", "probs"], -WEIGHTS), X, Y)
    assert named.source_accuracy == 1 and "output_assumed" not in samples.codes(named)
    tied = samples.fitted(graph(tmp_path / "b.onnx", ["aux", "main"], WEIGHTS / 2), X, Y)
    assert "output_assumed" in samples.codes(tied)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda rows: (rows, logits(rows)), {}, r"'0' \(5 wide\), '1' \(2 wide\)"),
        (logits, {"output": "head"}, "just one"),
        (LogisticRegression().fit(X, Y), {"output": "head"}, "'predict_proba', 'decision_function'"),
        (catboost.CatBoostClassifier(), {}, "Fit it first"),
    ],
)
def test_what_holds_no_class_scores_is_refused(model, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.fit(model, X, Y, budget=5, **options)


def export(model, path, **options):
    path.write_bytes(skl2onnx.to_onnx(model, X[:1], options=options).SerializeToString())
    return path


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("zipmap", [True, False, "columns"])
def test_a_file_whose_scores_run_against_its_label_is_refused(zipmap, tmp_path):
    y = np.array(["no", "yes"])[Y]
    with pytest.raises(sg.InputError, match="run against its own decisions"):
        sg.fit(export(SVC().fit(X, y), tmp_path / "model.onnx", zipmap=zipmap), X, y, budget=5)


def test_one_leaflet_reads_every_export_of_its_model(tmp_path):
    model = LogisticRegression().fit(X, Y + 1)
    leaflet = samples.fitted(export(model, tmp_path / "a.onnx", zipmap=False), X, Y + 1)
    for options in ({"zipmap": True}, {"nocl": True}, {"nocl": True, "zipmap": False}):
        found = leaflet.predict(export(model, tmp_path / "b.onnx", **options), X[:1])
        assert found.decisions[0] + 1 == model.predict(X[:1])[0]
    with pytest.raises(sg.InputError, match="true order"):
        sg.fit(tmp_path / "a.onnx", X, Y + 1, classes=[2, 1], budget=5)


class Contrary(LogisticRegression):
    def predict(self, x):
        return 1 - super().predict(x)


def test_an_estimator_whose_scores_run_against_its_decisions_is_named():
    model = Contrary().fit(X, Y)
    leaflet = samples.fitted(model, X, 1 - Y)
    assert "scores_against_decisions" in samples.codes(leaflet) & samples.codes(leaflet.estimate(model, X))


def test_scores_that_depend_on_the_batch_are_named():
    leaflet = samples.fitted(lambda rows: logits(rows - rows.mean(axis=0)), X, Y)
    assert "batch_dependent" in samples.codes(leaflet)


def test_a_pipeline_with_code_of_its_own_is_not_taken_apart():
    own = {"predict": lambda self, x: (self.predict_proba(x)[:, 1] > 0.9).astype(int)}
    model = type("Pipeline", (Pipeline,), own)([("last", LogisticRegression())]).fit(X, Y)
    assert samples.fitted(model, X, Y).source_accuracy == pytest.approx(np.mean(model.predict(X) == Y))


def test_an_adapter_that_differs_from_the_models_own_call_is_refused(monkeypatch):
    model = Pipeline([("last", LogisticRegression())]).fit(X, Y)
    call = SklearnModel.__call__
    monkeypatch.setattr(SklearnModel, "__call__", lambda self, batch: call(self, batch / 2))
    with pytest.raises(sg.InputError, match="own call"):
        sg.fit(model, X, Y, budget=5)


def test_one_against_all_probabilities_from_a_function():
    def model(rows):
        return expit(logits(rows) - 1)

    found = samples.fitted(model, X, Y, score_kind="probabilities").predict(model, X)
    np.testing.assert_allclose(found.probabilities, model(X) / model(X).sum(axis=1, keepdims=True), 1e-5)


def test_a_wrapped_xgboosts_numbers_are_places():
    model = CalibratedClassifierCV(xgboost.XGBClassifier(n_estimators=2, n_jobs=1), cv=2).fit(X, Y)
    y = np.array(["leaves", "stays"])[Y]
    leaflet = samples.fitted(model, X, y)
    np.testing.assert_array_equal(leaflet.predict(model, X).decisions, model.predict(X))
    assert leaflet.source_accuracy == pytest.approx(model.score(X, Y))


def test_headers_in_another_case_reach_an_estimator_in_its_own():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = LogisticRegression().fit(frame, Y)
    assert samples.fitted(model, frame.rename(columns=str.upper), Y).source_accuracy == model.score(frame, Y)


def test_a_column_is_never_read_from_its_lookalike():
    assert respelled(["type_A+", "type_A-"], ["type A-", "type A+"]) == ["type A+", "type A-"]
    assert respelled(["type_A+"], ["type A-"]) == ["type_A+"]
    assert respelled(["_1st_A_"], ["1st A+"]) == ["1st A+"]
    with pytest.raises(sg.InputError, match="which is which"):
        respelled(["type_A_", "type_A_1"], ["type A+", "type A-"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aA +-_", min_size=1, max_size=3), unique_by=lambda name: name.replace(" ", "_")))
def test_lightgbms_names_lead_back_to_their_columns(header):
    assert respelled([name.replace(" ", "_") for name in header], header[::-1]) == header
