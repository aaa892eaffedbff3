"""A Hugging Face text or image model with a head: a name on the hub, a folder, a model or a pipeline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from shiftgauge.core.arrays import Batch, Ints, Modality
from shiftgauge.core.classes import class_names
from shiftgauge.core.errors import GRADE_IT, InputError, require_extra
from shiftgauge.core.predictions import TaskName
from shiftgauge.models.base import Hardware, Outputs
from shiftgauge.models.outputs import in_row_order
from shiftgauge.models.preprocessing import Preprocessing

# On a CPU padding costs as much as text, so a text shares a call only with ones this much longer.
_MOST_PADDING = 1.25
_SHORT_AND_LONG = ["good film", "the book was fine, " * 3]
_TASKS = {"text": "SequenceClassification", "image": "ImageClassification"}
_PROBLEMS: dict[str, TaskName] = {"regression": "regression", "multi_label_classification": "multilabel"}


class HubModel:
    def __init__(self, source: Any, modality: Modality, preprocessing: Preprocessing, hardware: Hardware):
        if modality not in ("text", "image"):
            raise InputError(f"A Hugging Face classifier reads text or images, but the data is a {modality}.")
        if preprocessing != Preprocessing():
            raise InputError(
                "A Hugging Face model brings its own preprocessing. Leave out resize, mean and std."
            )
        require_extra("transformers", "hub", "A Hugging Face model")
        require_extra("torch", "hub", "A Hugging Face model")
        from shiftgauge.models.pytorch import placed

        network, self._processor = _load(source, modality)
        self._network: Any = placed(network, hardware.device)
        self._modality = modality
        self.task = _PROBLEMS.get(getattr(network.config, "problem_type", None) or "")
        self.classes = _classes_of(network.config)
        self._pipeline = None if isinstance(source, str) or hasattr(source, "modules") else source
        # A pipeline keeps the options that it was made with only here.
        function = getattr(source, "_postprocess_params", {}).get("function_to_apply")
        self._function = str(getattr(function, "value", function)).lower() if function else "softmax"
        if modality == "text":
            own = getattr(source, "_preprocess_params", {})
            self._tokenizing = _tokenizing(own, _most_tokens(network, self._processor))
            self._side = self._harmless_side()

    def __call__(self, batch: Batch) -> Outputs:
        if self._modality == "text":
            outputs = self._read(batch)
        else:
            inputs = self._processor(
                _in_colour(batch), input_data_format="channels_last", return_tensors="pt"
            )
            outputs = self._forward(inputs.to(self._network.dtype), len(batch))
        if self._function == "sigmoid" and outputs.scores.shape[1] > 1:
            return outputs._replace(scores=expit(outputs.scores), kind="probabilities")
        return outputs

    def own_answer(self, batch: Batch) -> Outputs | None:
        """What the pipeline says about each row alone."""
        from PIL import Image

        names = [name for _, name in sorted(self._network.config.id2label.items())]
        # Scores in 16 bits change with the batch, and a pipeline's softmax hides their precision.
        if self._pipeline is None or len(set(names)) < len(names) or self._network.dtype.itemsize < 4:
            return None
        if self._modality == "text":
            answers = self._pipeline(list(batch), top_k=None, batch_size=1, **self._tokenizing)
        else:
            pictures = [Image.fromarray(image) for image in _in_colour(batch)]
            answers = self._pipeline(pictures, top_k=len(names), batch_size=1)
        rows = [{item["label"]: item["score"] for item in answer} for answer in answers]
        scores = np.array([[row[name] for name in names] for row in rows])
        return Outputs(scores, kind="logits" if self._function == "none" else "probabilities")

    def _read(self, texts: list[str]) -> Outputs:
        if self._side is None:
            groups = list(np.arange(len(texts))[:, None])
        elif self._network.device.type == "cpu":
            tokens = self._processor(texts, **self._tokenizing)["input_ids"]
            groups = _by_length(np.array([len(ids) for ids in tokens]))
        else:
            groups = [np.arange(len(texts))]
        parts = [self._together([texts[row] for row in rows], self._side) for rows in groups]
        return in_row_order(parts, groups)

    def _together(self, texts: list[str], side: str | None) -> Outputs:
        padding = {"padding": side is not None, "padding_side": side}
        options = self._tokenizing if "padding" in self._tokenizing else self._tokenizing | padding
        return self._forward(self._processor(texts, return_tensors="pt", **options), len(texts))

    def _harmless_side(self) -> str | None:
        """Where padding leaves a text's scores alone. The tokenizer's own side is often for generating."""
        if self._processor.pad_token is None or self._network.config.pad_token_id is None:
            return None
        import torch

        alone = self._together(_SHORT_AND_LONG[:1], None).scores[0]
        slack = max(1e-4, 4 * torch.finfo(self._network.dtype).eps) * (1 + np.abs(alone).max())
        for side in ("right", "left"):
            if np.abs(self._together(_SHORT_AND_LONG, side).scores[0] - alone).max() <= slack:
                return side
        return None

    def _forward(self, inputs: Any, rows: int) -> Outputs:
        from shiftgauge.models.pytorch import forward

        inputs = inputs.to(self._network.device)
        pooled = partial(_at_last_token, inputs.get("attention_mask"))
        return forward(self._network, rows, inputs, pooled=pooled)


def _in_colour(images: Batch) -> list[Any]:
    return [image.repeat(3 // image.shape[2], axis=2) for image in images]


def _tokenizing(own: dict[str, Any], most_tokens: int) -> dict[str, Any]:
    """A pipeline's options for its tokenizer. It reads each text alone, so only a fixed padding acts."""
    options, fixed = dict(own), own.get("padding") == "max_length"
    cuts = own.get("truncation", not own.get("padding")) not in (False, "do_not_truncate")
    if not fixed:
        options.pop("padding", None)
    length = (own.get("max_length") if cuts or fixed else None) or most_tokens
    return options | {"truncation": True, "max_length": min(length, most_tokens)}


def _at_last_token(mask: Any, features: Any) -> Any:
    """A decoder's head runs on every token, and its answer for the last real one counts."""
    if getattr(features, "ndim", 0) != 3:
        return features
    last = -1 if mask is None else mask.cumsum(dim=1).argmax(dim=1)
    return features[range(len(features)), last]


def _by_length(lengths: Ints) -> list[Ints]:
    bands = np.floor(np.log(np.maximum(lengths, 16)) / np.log(_MOST_PADDING))
    return [np.flatnonzero(bands == band) for band in np.unique(bands)]


def _most_tokens(network: Any, tokenizer: Any) -> int:
    positions = max(getattr(network.config, "max_position_embeddings", None) or 0, 0) or 512
    # RoBERTa and its kin count positions from after the padding token.
    padding = getattr(getattr(network.base_model, "embeddings", None), "padding_idx", None)
    return int(min(positions - (0 if padding is None else padding + 1), tokenizer.model_max_length))


def _classes_of(config: Any) -> tuple[str, ...] | None:
    names = [name for _, name in sorted(config.id2label.items())]
    if len(set(names)) < len(names):  # ImageNet itself has two classes called "crane".
        names = [name if names.count(name) == 1 else f"{name} ({i})" for i, name in enumerate(names)]
    unnamed = len(names) < 2 or all(str(name).startswith("LABEL_") for name in names)
    return None if unnamed else class_names(names)


def _load(source: Any, modality: Modality) -> tuple[Any, Any]:
    """The network, and its tokenizer or image processor."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise transformers asks a service on the hub to convert a model that has only pickled weights.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    if not isinstance(source, str):
        return _from_object(source, modality)
    with _blamed_on(source, modality):
        return _network(source, modality), _processor(source, modality)


def _from_object(source: Any, modality: Modality) -> tuple[Any, Any]:
    is_pipeline = not hasattr(source, "modules")
    network = getattr(source, "model", source) if is_pipeline else source
    if not any(_TASKS[modality] in kind.__name__ for kind in type(network).__mro__):
        raise InputError(
            f"The data is {modality}, so expected a model for {_TASKS[modality]}, got "
            f"{type(network).__name__}. Pass one, or a function that returns scores. {GRADE_IT}"
        )
    part = "tokenizer" if modality == "text" else "image_processor"
    if is_pipeline and getattr(source, part, None) is not None:
        return network, getattr(source, part)
    if not network.name_or_path:
        raise InputError(f"This model was not loaded by name, so its {part} is unknown. Pass a pipeline.")
    with _blamed_on(network.name_or_path, modality):
        return network, _processor(network.name_or_path, modality)


@contextmanager
def _blamed_on(name: str, modality: Modality) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors of the hub, safetensors and tokenizers share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        cause += f" {GRADE_IT}" * cause.startswith("Unrecognized configuration")
        raise InputError(f"Cannot load {name!r} as a Hugging Face {modality} classifier: {cause}") from error


def _network(name: str, modality: Modality) -> Any:
    import transformers

    # Only safetensors: the older weight files are pickles.
    network, loading = getattr(transformers, f"AutoModelFor{_TASKS[modality]}").from_pretrained(
        name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if loading["missing_keys"]:
        raise ValueError(f"it has no trained classification head. {GRADE_IT}")
    return network


def _processor(name: str, modality: Modality) -> Any:
    import transformers

    if modality == "text":
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # Without its files transformers builds an empty tokenizer, which reads every word as unknown.
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise ValueError("it has no tokenizer. Save one beside the model, or pass a pipeline.")
        return tokenizer
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    return AutoImageProcessor.from_pretrained(name, backend="pil", trust_remote_code=False)
