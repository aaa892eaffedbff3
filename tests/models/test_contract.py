"""What every adapter promises."""

import copy
import importlib
import pkgutil

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

import shiftgauge as sg
from shiftgauge import models
from shiftgauge.inference.running import predictor_for
from shiftgauge.models.base import Hardware
from shiftgauge.models.preprocessing import Preprocessing
from tests.models import samples


def trained(estimator, x, seed):
    return estimator.fit(x, samples.linear(samples.weights_for(x, seed))(x).argmax(axis=1))


def module(x, seed, folder):
    torch.manual_seed(seed)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(x[0].size, 3))


def graph(x, seed, folder):
    return samples.linear_onnx(folder / f"{seed}.onnx", samples.weights_for(x, seed), ["N", *x.shape[1:]])


def function(x, seed, folder):
    return samples.linear(samples.weights_for(x, seed))


BUILDERS = {
    **{("FunctionModel", modality): function for modality in ("image", "table", "text", "signal")},
    **{("OnnxModel", modality): graph for modality in ("image", "table", "signal")},
    **{("TorchModel", modality): module for modality in ("image", "table", "signal")},
    ("SklearnModel", "table"): lambda x, seed, folder: trained(LogisticRegression(), x, seed),
    ("UnnamedModel", "table"): lambda x, seed, folder: trained(XGBClassifier(n_estimators=3), x, seed),
    ("HubModel", "text"): lambda x, seed, folder: samples.tiny_text_classifier(folder / str(seed), seed),
    ("HubModel", "image"): lambda x, seed, folder: samples.tiny_image_classifier(folder / str(seed), seed),
}


def test_the_contract_covers_every_adapter():
    found = set()
    for file in pkgutil.iter_modules(models.__path__):
        members = vars(importlib.import_module(f"{models.__name__}.{file.name}"))
        found |= {name for name in members if name.endswith("Model") and name != "Model"}
    assert found == {adapter for adapter, _ in BUILDERS}


@pytest.mark.parametrize(("adapter", "modality"), BUILDERS)
def test_an_adapter_keeps_the_contract(adapter, modality, tmp_path):
    x = samples.rows_of(modality)
    before = copy.deepcopy(x)
    model, retrained = (BUILDERS[adapter, modality](x, seed, tmp_path) for seed in (0, 1))
    classifier = predictor_for(model, modality, Preprocessing(), Hardware(), None)
    assert type(classifier.model).__name__ == adapter
    top = classifier.outputs(x).scores.argmax(axis=1)
    labels = np.where(np.arange(len(x)) < 6, (top + 1) % 2, top)

    names = classifier.model.classes
    leaflet = samples.fitted(model, x, np.take(names, labels) if names else labels, stress_tests=5)
    assert leaflet.source_accuracy == pytest.approx((labels == top).mean())
    result = leaflet.estimate(model, x)
    assert result.low <= leaflet.source_accuracy <= result.high
    assert "model_unchecked" not in samples.codes(result)

    whole, singly = (leaflet.predict(model, x[:9], batch_size=size) for size in (None, 1))
    np.testing.assert_allclose(singly.probabilities, whole.probabilities, atol=1e-4)
    np.testing.assert_array_equal(whole.decisions, top[:9])
    np.testing.assert_array_equal(x, before)

    with pytest.raises(sg.InputError, match="not the model that the leaflet was fitted on"):
        leaflet.estimate(retrained, x)
    assert "model_unchecked" in samples.codes(leaflet.estimate(retrained, x, check_model=False))
