"""Small data and models for the adapters' tests."""

import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.shifts.suite import plan
from shiftgauge.stress import scheduling

WORDS = ["good", "great", "fine", "bad", "poor", "awful", "the", "a", "film", "book", "was", "is"]
WORDS += ["very", "so", "it", "this", "and", "but"]
SHAPES = {"image": (8, 6, 3), "signal": (2, 16), "table": (5,)}


def rows_of(modality, count=60, seed=0):
    rng = np.random.default_rng(seed)
    if modality == "text":
        return [" ".join(rng.choice(WORDS, rng.integers(3, 30))) for _ in range(count)]
    if modality == "image":
        return rng.integers(0, 256, (count, *SHAPES["image"]), dtype=np.uint8)
    return rng.normal(size=(count, *SHAPES[modality])).astype(np.float32)


def flat(rows):
    if isinstance(rows, list):
        return np.array([[text.split().count(word) for word in WORDS] for text in rows], dtype=np.float32)
    return (rows / 255 if rows.dtype == np.uint8 else rows).reshape(len(rows), -1).astype(np.float32)


def weights_for(rows, seed=0, classes=3):
    weights = np.random.default_rng([7, seed]).normal(size=(flat(rows).shape[1], classes))
    return (weights - weights.mean(axis=0)).astype(np.float32) / 2


def linear(weights):
    return lambda batch: flat(batch) @ weights


def customers(count=120, seed=0):
    """A frame with a number, a whole number, a text and a boolean, and its labels."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "monthly charge": rng.normal(50, 10, count).round(2),
            "visits": rng.integers(1, 4, count),
            "plan": rng.choice(["basic", "gold", "team"], count),
            "online": rng.random(count) < 0.5,
        }
    )
    risk = (frame["monthly charge"] - 50) / 10 + 2 * (frame["plan"] == "gold") + frame["visits"] - 2.7
    return frame, np.where(risk + rng.normal(0, 0.5, count) > 0, "leaves", "stays")


def fitted(model, x, y=None, stress_tests=2, **options):
    """A leaflet that has been through its file. Stress tests take most of a fit's time, so few are run."""
    few = mock.patch.object(scheduling, "plan", lambda *planned: plan(*planned)[:stress_tests])
    with few, tempfile.TemporaryDirectory() as folder:
        sg.fit(model, x, y, budget=5, **options).save(Path(folder) / "model.leaflet")
        return sg.load(Path(folder) / "model.leaflet")


def codes(result):
    return {notice.code for notice in result.warnings}


def command(capsys, *arguments):
    """The exit status, and the JSON object or else the error."""
    with pytest.raises(SystemExit) as stopped:
        main([*map(str, arguments), "--json", "--quiet"])
    printed = capsys.readouterr()
    return stopped.value.code, json.loads(printed.out) if printed.out else printed.err


def save_graph(path, nodes, inputs, outputs, constants, classes=None):
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 1)]
    graph = helper.make_graph(nodes, "model", inputs, outputs, tensors)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
    if classes:
        helper.set_model_props(model, {"classes": json.dumps(classes)})
    onnx.save(model, path)
    return path


def linear_onnx(
    path, weights, shape, *, order=None, dtype="float32", softmax=False, features=True, classes=None
):
    """`linear(weights)` as a graph. `order` transposes its input back to the layout of the rows."""
    node, kind = helper.make_node, helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [
        node("Cast", ["input"], ["floats"], to=TensorProto.FLOAT),
        node("Div", ["floats", "scale"], ["scaled"]),
        node("Transpose", ["scaled"], ["upright"], perm=order or range(len(shape))),
        node("Flatten", ["upright"], ["features"]),
        node("MatMul", ["features", "weights"], ["logits"]),
        node("Softmax", ["logits"], ["output"]),
    ]
    names = ["features"] * features + ["output" if softmax else "logits"]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
    constants = {"weights": weights, "scale": np.float32(255 if dtype == "uint8" else 1)}
    inputs = [helper.make_tensor_value_info("input", kind, shape)]
    return save_graph(path, nodes, inputs, outputs, constants, classes)


def tiny_text_classifier(folder, seed=0, family="DistilBert", pads=None, **settings):
    import tokenizers
    import torch
    import transformers

    vocabulary = {word: number for number, word in enumerate(["[UNK]", "[PAD]", *WORDS])}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="[UNK]"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    splitter.post_processor = tokenizers.processors.TemplateProcessing("[UNK] $A", None, [("[UNK]", 0)])
    pads = family != "GPT2" if pads is None else pads
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter,
        unk_token="[UNK]",
        pad_token="[PAD]" if pads else None,
        model_input_names=["input_ids", "attention_mask"],
    )
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(vocabulary),
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        max_position_embeddings=40,
        initializer_range=0.5,
        pad_token_id=1 if pads else None,
        **{"id2label": {0: "POSITIVE", 1: "NEGATIVE"}, **settings},
    )
    torch.manual_seed(seed)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_image_classifier(folder, seed=0):
    import torch
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ViTConfig(
        image_size=8, patch_size=4, initializer_range=0.5, id2label={0: "dog", 1: "cat"}, **sizes
    )
    torch.manual_seed(seed)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    processor = {"image_processor_type": "ViTImageProcessor", "size": {"height": 8, "width": 8}}
    (Path(folder) / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder
