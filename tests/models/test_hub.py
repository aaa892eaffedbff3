import numpy as np
import pandas as pd
import pytest
import transformers
from PIL import Image

import shiftgauge as sg
from shiftgauge.models.base import Hardware
from shiftgauge.models.hub import HubModel
from shiftgauge.models.loading import resolved
from shiftgauge.models.preprocessing import Preprocessing
from tests.models import samples

TEXTS = samples.rows_of("text", 30)


def by_pipeline(pipeline, rows, classes):
    found = [{item["label"]: item["score"] for item in row} for row in pipeline(rows, top_k=2)]
    return np.array([[row[name] for name in classes] for row in found])


def test_a_text_classifier_in_each_form_agrees_with_its_pipeline(tmp_path, capsys):
    folder = samples.tiny_text_classifier(tmp_path / "model")
    pipeline = transformers.pipeline("text-classification", str(folder), device="cpu")
    expected = by_pipeline(pipeline, TEXTS, ["POSITIVE", "NEGATIVE"])
    labels = np.array(["positive", "negative"])[expected.argmax(axis=1)]
    data, leaflet = tmp_path / "reviews.csv", tmp_path / "model.leaflet"
    pd.DataFrame({"text": TEXTS, "label": labels}).to_csv(data, index=False)
    status, printed = samples.command(capsys, "fit", folder, data, "-o", leaflet, "--budget", 5)
    assert (status, printed["source_accuracy"]) == (0, 1)
    for model in (folder, str(folder), pipeline, pipeline.model):
        found = sg.load(leaflet).predict(model, data)
        np.testing.assert_allclose(found.probabilities, expected, atol=1e-5)
        assert found.features.shape == (30, 8)


def test_an_image_classifier_in_each_form_agrees_with_its_pipeline(tmp_path):
    folder = samples.tiny_image_classifier(tmp_path)
    pipeline = transformers.pipeline("image-classification", str(folder), device="cpu")
    images = [image[: 3 + row % 4] for row, image in enumerate(samples.rows_of("image", 24))]
    expected = by_pipeline(pipeline, [Image.fromarray(image) for image in images], ["dog", "cat"])
    leaflet = samples.fitted(folder, images, expected.argmax(axis=1))
    for model in (folder, pipeline, pipeline.model):
        np.testing.assert_allclose(leaflet.predict(model, images).probabilities, expected, atol=1e-5)
    assert len(leaflet.predict(folder, [image[..., :1] for image in images])) == 24


@pytest.mark.parametrize("family", ["DistilBert", "Roberta", "GPT2"])
def test_empty_and_overlong_texts_share_a_batch(family, tmp_path):
    folder = samples.tiny_text_classifier(tmp_path, family=family)
    model = HubModel(str(folder), "text", Preprocessing(), Hardware())
    texts = ["good " * 200, "", "bad film", "good " * 100, "the book was fine"]
    scores = model(texts).scores
    np.testing.assert_allclose(scores, np.vstack([model([text]).scores for text in texts]), atol=1e-4)
    np.testing.assert_allclose(scores[0], scores[3], atol=1e-4)


def test_short_texts_are_not_padded_to_the_longest(tmp_path):
    folder = samples.tiny_text_classifier(tmp_path)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    model, shapes = HubModel(network, "text", Preprocessing(), Hardware()), []
    network.get_input_embeddings().register_forward_pre_hook(lambda _, ids: shapes.append(ids[0].shape))
    model(["bad", "good " * 30, "so bad"])
    assert shapes == [(2, 3), (1, 31)]


def drop_head(folder):
    transformers.AutoModel.from_pretrained(folder).save_pretrained(folder)


def drop_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (drop_head, "no trained classification head"),
        (drop_tokenizer, "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "safetensors"),
    ],
)
def test_a_folder_that_is_no_usable_classifier_is_refused(spoil, message, tmp_path):
    spoil(samples.tiny_text_classifier(tmp_path))
    with pytest.raises(sg.InputError, match=message):
        sg.fit(tmp_path, TEXTS, [0, 1] * 15)


def test_a_model_for_other_data_is_refused(tmp_path):
    network = transformers.AutoModelForImageClassification.from_pretrained(
        samples.tiny_image_classifier(tmp_path)
    )
    with pytest.raises(sg.InputError, match="got ViTForImageClassification"):
        sg.fit(network, TEXTS, [0, 1] * 15)
    with pytest.raises(sg.InputError, match="its own preprocessing"):
        sg.fit(network, samples.rows_of("image", 30), [0, 1] * 15, resize=8)


def test_a_name_is_for_the_hub_unless_it_looks_like_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    assert resolved("microsoft/resnet-50") == "microsoft/resnet-50"
    for mistyped in ("models/resnet", "exports/resnet.onnx"):
        with pytest.raises(sg.InputError, match="There is no model at"):
            resolved(mistyped)
