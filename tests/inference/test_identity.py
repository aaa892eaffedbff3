import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from benchmarks.cases import ROOT
from shiftgauge.inference.fingerprint import Fingerprint
from shiftgauge.inference.probes import probes_for
from shiftgauge.inference.running import predictor_for
from shiftgauge.models.base import Hardware
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.tasks.head import head_named
from tests.models import samples

X = samples.rows_of("table")
logits = samples.linear(samples.weights_for(X))
Y = logits(X).argmax(axis=1)
NAMES = np.array(["zebra", "ant", "moth"])


@pytest.mark.parametrize("modality", ["image", "table", "text", "signal"])
def test_precision_softmax_and_features_do_not_change_who_a_model_is(modality):
    x = samples.rows_of(modality)
    weights = samples.weights_for(x)
    plain = samples.linear(weights)

    def original(batch):
        return softmax(plain(batch), axis=1), samples.flat(batch)

    def in_precision(dtype):
        return lambda batch: torch.tensor(samples.flat(batch)).to(dtype) @ torch.tensor(weights).to(dtype)

    leaflet = samples.fitted(original, x, plain(x).argmax(axis=1))
    assert leaflet.predict(original, x).features is not None
    other_features = lambda batch: (plain(batch), 2 * samples.flat(batch))  # noqa: E731
    for model in (plain, other_features, in_precision(torch.float16), in_precision(torch.bfloat16)):
        found = leaflet.predict(model, x)
        np.testing.assert_allclose(found.probabilities, original(x)[0], atol=0.03)
        assert found.features is None
    tuned = samples.linear(weights + 0.2 * samples.weights_for(x, seed=1))
    for model in (tuned, lambda batch: plain(batch)[:, ::-1], lambda batch: 1.2 * plain(batch)):
        with pytest.raises(sg.InputError, match="not the model"):
            leaflet.predict(model, x)


def test_an_unchecked_model_is_read_by_its_own_kind_of_score_and_without_its_features():
    leaflet = samples.fitted(lambda batch: (logits(batch), batch), X, Y)
    found = leaflet.predict(
        lambda batch: (softmax(2 * logits(batch), axis=1), 2 * batch), X, check_model=False
    )
    np.testing.assert_allclose(found.probabilities, softmax(2 * logits(X), axis=1), atol=1e-6)
    assert found.features is None


def test_other_classes_are_refused_by_name_or_read_by_place():
    model, renamed = (LogisticRegression().fit(X, np.array(list(names))[Y]) for names in ("abc", "abd"))
    leaflet = samples.fitted(model, X, np.array(list("abc"))[Y])
    with pytest.raises(sg.InputError, match="'a', 'b', 'c', but this model's are 'a', 'b', 'd'"):
        leaflet.estimate(renamed, X)
    assert leaflet.estimate(renamed, X, check_model=False).accuracy == leaflet.estimate(model, X).accuracy
    for check in (True, False):
        with pytest.raises(sg.InputError, match=r"3 classes|for 2 classes"):
            leaflet.estimate(lambda batch: logits(batch)[:, :2], X, check_model=check)


def test_a_file_with_another_class_list_is_refused(tmp_path):
    leaflet = samples.fitted(logits, X, NAMES[Y], classes=NAMES)
    np.savez(tmp_path / "new.npz", x=X, classes=["zebra", "ant", "fox"])
    with pytest.raises(sg.InputError, match="the new data lists 'zebra', 'ant', 'fox'"):
        leaflet.estimate(logits, tmp_path / "new.npz")
    assert leaflet.estimate(logits, tmp_path / "new.npz", check_model=False).rows == 60


def test_models_that_name_their_classes_may_order_them_in_any_way(tmp_path):
    second = LogisticRegression().fit(X, NAMES[Y])
    leaflet = samples.fitted(logits, X, NAMES[Y], classes=NAMES, second_model=second)
    weights = samples.weights_for(X)[:, [1, 2, 0]]
    export = samples.linear_onnx(tmp_path / "a.onnx", weights, ["N", 5], classes=["ant", "moth", "zebra"])
    found = leaflet.predict(export, X, second_model=second)
    np.testing.assert_array_equal(found.decisions, Y)
    np.testing.assert_array_equal(NAMES[found.second.decisions], second.predict(X))
    with pytest.raises(sg.InputError, match="not the second model"):
        leaflet.estimate(logits, X, second_model=logits)


def test_other_preprocessing_is_refused():
    x = samples.rows_of("image")
    model = samples.linear(samples.weights_for(x))
    leaflet = samples.fitted(model, x, model(x / 255 - 0.5).argmax(axis=1), mean=0.5)
    with pytest.raises(sg.InputError, match=r"mean is \(0.5,\), not \(0.4,\)"):
        leaflet.estimate(model, x, mean=0.4)
    with pytest.raises(sg.InputError, match="other preprocessing"):
        leaflet.estimate(lambda batch: model(batch[..., ::-1]), x)


def test_a_model_that_the_probes_cannot_identify_runs_with_a_warning():
    rng = np.random.default_rng(0)
    far = np.where(X > 0, X + 3, X - 3)

    def noisy(batch):
        return logits(batch) + rng.normal(0, 0.2, (len(batch), 3))

    def saturated(batch):
        return np.where(batch[:, 0] == far[:, 0].max(), 40.0, -40.0)

    for model, x, y in ((noisy, X, Y), (saturated, far, saturated(far) > 0)):
        assert "model_unchecked" in samples.codes(samples.fitted(model, x, y).estimate(model, x))


@pytest.mark.skipif(not ROOT.is_dir(), reason="The benchmark's data and models are not here.")
@pytest.mark.parametrize("source", ["digits/mnist", "digits/usps", "pacs/sketch", "activity/subjects01-05"])
def test_a_real_network_is_told_from_its_twin_of_another_seed(source):
    x = np.load(ROOT / f"{source}.npz")["x"][:100]
    modality = "image" if x.dtype == np.uint8 else "signal"
    probes = probes_for(modality, x).batch(x)
    first, twin = (
        predictor_for(ROOT / f"{source}-{seed}.onnx", modality, Preprocessing(), Hardware(threads=1), None)
        for seed in "ab"
    )
    first.head = head = head_named("classification")
    fingerprint, outputs = Fingerprint.of(first, probes), first.outputs(probes)
    exported = outputs._replace(scores=softmax(outputs.scores, axis=1).astype(np.float16).astype(float))
    assert fingerprint.recognise(head, exported, "model", None) == "probabilities"
    other = twin.outputs(probes)
    for scores in (other.scores, torch.tensor(other.scores).bfloat16().double().numpy()):
        with pytest.raises(sg.InputError, match="not the model"):
            fingerprint.recognise(head, other._replace(scores=scores), "model", None)
