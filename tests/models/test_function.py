from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.special import expit, softmax

import shiftgauge as sg
from shiftgauge.inference.predictor import Predictor
from shiftgauge.models.base import Outputs
from tests.models import samples

X = samples.rows_of("table")
WEIGHTS = samples.weights_for(X)
logits = samples.linear(WEIGHTS)
Y = logits(X).argmax(axis=1)
BUFFER = np.empty((100, 3))


def into_one_buffer(scores):
    BUFFER[: len(scores)] = scores
    return BUFFER[: len(scores)]


FORMS = {
    "probabilities": lambda scores: softmax(scores, axis=1),
    "lists": np.ndarray.tolist,
    "rows": list,
    "frame": pd.DataFrame,
    "squeezed": np.squeeze,
    "unit axes": lambda scores: scores[:, :, None, None],
    "one buffer": into_one_buffer,
    "tensor": lambda scores: torch.tensor(scores, requires_grad=True),
    "tensor rows": lambda scores: list(torch.tensor(scores, requires_grad=True)),
    "list of outputs": lambda scores: [scores],
    "tuple with a loss": lambda scores: (scores, 0.3, None),
    "tuple of lists": lambda scores: (scores.tolist(), scores.tolist()),
    "dict": lambda scores: {"loss": 0.3, "logits": scores},
    "dict of one": lambda scores: {"out": scores},
    "attribute": lambda scores: SimpleNamespace(logits=scores),
}


@pytest.fixture(scope="module")
def leaflet():
    return samples.fitted(logits, X, Y)


@pytest.mark.parametrize("batch_size", [1, 3, 100])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_output_gives_one_answer(leaflet, form, batch_size):
    found = leaflet.predict(lambda batch: FORMS[form](logits(batch)), X[:10], batch_size=batch_size)
    np.testing.assert_allclose(found.probabilities, softmax(logits(X[:10]), axis=1), atol=1e-5)


@pytest.mark.parametrize("link", [expit, np.asarray])
def test_one_column_is_the_second_class(link):
    def model(batch):
        return link(3 * batch[:, 0]).squeeze(), batch

    found = samples.fitted(model, X, X[:, 0] > 0).predict(model, X, batch_size=1)
    np.testing.assert_allclose(found.probabilities[:, 1], expit(3 * X[:, 0]), atol=1e-6)
    np.testing.assert_array_equal(found.features, X)


def test_logits_stay_logits_on_rows_that_look_like_probabilities():
    def model(batch):
        return batch[:, :2]

    leaflet = samples.fitted(model, X, X[:, :2].argmax(axis=1))
    found = leaflet.predict(model, np.tile([0.25, 0.75, 0, 0, 0], (4, 1)))
    np.testing.assert_allclose(found.probabilities[:, 1], expit(0.5))


def test_score_kind_settles_one_logit_that_stays_between_0_and_1():
    def model(batch):
        return expit(batch[:, 0])

    found = samples.fitted(model, X, np.arange(len(X)) % 5 > 0, score_kind="logits").predict(model, X)
    np.testing.assert_allclose(found.probabilities[:, 1], expit(model(X)), atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_probes_have_the_type_of_the_data(dtype):
    x = (X * 3).astype(dtype)

    def model(batch):
        return (torch.from_numpy(batch) @ torch.from_numpy((WEIGHTS * 4).astype(dtype))) / 10

    leaflet = samples.fitted(model, x, model(x).argmax(dim=1).numpy())
    assert "model_unchecked" not in samples.codes(leaflet.estimate(model, x))


def test_a_function_that_edits_its_argument_leaves_the_data_alone():
    def model(batch):
        batch *= 2
        return logits(batch)

    x = X.copy()
    samples.fitted(model, x, Y).estimate(model, x)
    np.testing.assert_array_equal(x, X)


def test_a_function_fitted_on_an_array_gets_an_array_from_a_file(leaflet, tmp_path):
    pd.DataFrame(X, columns=list("abcde")).to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_array_equal(leaflet.predict(logits, tmp_path / "new.csv").decisions, Y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda batch: logits(batch)[:1], "scores for 60 rows"),
        (lambda batch: logits(batch).argmax(axis=1), "looks like the chosen class"),
        (lambda batch: None, "NoneType"),
        (lambda batch: {"a": batch, "b": batch}, "keys 'logits'"),
        (lambda batch: ["cat"] * len(batch), "table of numbers"),
        (lambda batch: batch[:, 99], "failed on the data with IndexError"),
        (3, "got int"),
        (torch.nn.Linear, "the class Linear"),
    ],
)
def test_what_is_no_classifier_is_refused(model, message):
    with pytest.raises(sg.InputError, match=message):
        sg.fit(model, X, Y)


class Cramped:
    classes = None

    def __init__(self, room, error):
        self.room, self.error, self.sizes = room, error, []

    def __call__(self, batch):
        self.sizes.append(len(batch))
        if len(batch) > self.room:
            raise self.error
        return Outputs(logits(batch))


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA out of memory. Tried to allocate")])
def test_the_batch_is_halved_until_it_fits(error):
    model = Cramped(20, error)
    np.testing.assert_allclose(Predictor(model, 64).outputs(X).scores, logits(X), atol=1e-6)
    assert model.sizes == [60, 30, 15, 15, 15, 15]


def test_halving_ends_at_one_row_and_is_only_for_memory():
    with pytest.raises(sg.InputError, match="Even one row"):
        Predictor(Cramped(0, MemoryError()), 64).outputs(X)
    model = Cramped(20, KeyError("age"))
    with pytest.raises(sg.InputError, match="KeyError"):
        Predictor(model, 64).outputs(X)
    assert model.sizes == [60]


def mean_colour(images):
    return np.mean(images, axis=(1, 2)) / 25


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(30):
        pixels = rng.integers(0, 128, (8 + number % 4, 12 - number % 5, 3), dtype=np.uint8)
        pixels[..., number % 3] += 100
        (tmp_path / "abc"[number % 3]).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "abc"[number % 3] / f"{number}.png")
    return tmp_path


def test_a_folder_of_mixed_sizes_reaches_a_model_that_takes_any_size(folder):
    leaflet = samples.fitted(mean_colour, folder)
    assert leaflet.source_accuracy == 1
    assert leaflet.predict(mean_colour, folder).decisions.tolist() == [0] * 10 + [1] * 10 + [2] * 10


def test_a_folder_of_mixed_sizes_needs_resize_for_a_model_of_one_size(folder):
    def model(images):
        return mean_colour(images.reshape(len(images), 8, 8, 3))

    with pytest.raises(sg.InputError, match="resize="):
        sg.fit(model, folder)
    assert samples.fitted(model, folder, resize=8).estimate(model, folder).accuracy > 0.8
