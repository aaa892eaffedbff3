"""The first stages of a pretrained ResNet or VGG, built from the tensors in its safetensors file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.storage.files import PathLike
from shiftgauge.training.networks import Standardise
from shiftgauge.training.tensor_files import opened

DEFAULT = "timm/resnet18.a1_in1k"
HALF_SIZE = -2
"""The stage whose features have half the image's size. The last stage's have a quarter."""
_FILE = "model.safetensors"
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_EARLY = re.compile(r"(conv1|bn1|layer1|features)\.")


class Encoder(nn.Module):
    """Takes RGB images in [0, 1], and gives the features after each stage."""

    def __init__(self, stages: list[nn.Module]):
        super().__init__()
        self.standardise, self.stages = Standardise(*_IMAGENET, axes=3), nn.ModuleList(stages)

    def forward(self, images: Tensor) -> list[Tensor]:
        found = [self.standardise(images)]
        for stage in self.stages:
            found.append(stage(found[-1]))
        return found[1:]

    def restyled(self, images: Tensor) -> Tensor:
        """The features that take a style. Deeper ones have lost too much of a small image to restore it."""
        features: Tensor = self.standardise(images)
        for stage in list(self.stages)[: HALF_SIZE + 1]:
            features = stage(features)
        return features


class _Residual(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], block: str):
        super().__init__()
        layers: list[nn.Module] = []
        for number in (1, 2, 3) if f"{block}.conv3.weight" in weights else (1, 2):
            layers += [_convolution(weights, f"{block}.conv{number}", f"{block}.bn{number}"), nn.ReLU()]
        self.branch, skip = nn.Sequential(*layers[:-1]), f"{block}.downsample"
        self.skip = _convolution(weights, f"{skip}.0", f"{skip}.1") if f"{skip}.0.weight" in weights else None

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.relu(self.branch(inputs) + (inputs if self.skip is None else self.skip(inputs)))


def _convolution(
    weights: Mapping[str, Tensor], name: str, norm: str | None = None, stride: int = 1
) -> nn.Conv2d:
    """With its batch norm folded in."""
    weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    if norm is not None:
        mean, variance, scale, shift = (
            weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        weight, bias = nn.utils.fuse_conv_bn_weights(weight, bias, mean, variance, 1e-5, scale, shift)
    outputs, inputs, kernel, _ = weight.shape
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), None if bias is None else nn.Parameter(bias)
    return layer


def _resnet(weights: Mapping[str, Tensor]) -> list[nn.Module]:
    blocks = sorted({int(name.split(".")[1]) for name in weights if name.startswith("layer1.")}) or [0]
    return [
        nn.Sequential(_convolution(weights, "conv1", "bn1", stride=2), nn.ReLU()),
        nn.Sequential(nn.MaxPool2d(3, 2, 1), *(_Residual(weights, f"layer1.{block}") for block in blocks)),
    ]


def _vgg(weights: Mapping[str, Tensor]) -> list[nn.Module]:
    """Up to relu1_1, relu2_1 and relu3_1. Layers are numbered in turn, so a gap of three shows a pool."""
    stages: list[nn.Module] = []
    layers: list[nn.Module] = []
    number, pooled = 0, True
    while len(stages) < 3:
        layers += [_convolution(weights, f"features.{number}"), nn.ReLU()]
        if pooled:
            stages.append(nn.Sequential(*layers))
            layers = []
        pooled = f"features.{number + 2}.weight" not in weights
        layers += [nn.MaxPool2d(2, ceil_mode=True)] if pooled else []
        number += 3 if pooled else 2
    return stages


def load_encoder(source: PathLike) -> Encoder:
    """From a hub name, a folder that holds model.safetensors, or such a file."""
    path = _located(source)
    with opened(path, "encoder") as file:
        weights = {name: file.get_tensor(name).float() for name in file.keys() if _EARLY.match(name)}  # noqa: SIM118
    try:
        encoder = Encoder(_vgg(weights) if "features.0.weight" in weights else _resnet(weights))
        encoder.requires_grad_(False).eval()(torch.zeros(1, 3, 8, 8))
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Expected {source} to hold a ResNet or a plain VGG for RGB images, with the layer names of timm "
            f"or torchvision, but it does not ({type(error).__name__}: {error}). Try {DEFAULT}."
        ) from error
    return encoder


def _located(source: PathLike) -> Path:
    path, name = Path(source).expanduser(), os.fspath(source)
    if path.exists():
        return path / _FILE if path.is_dir() else path
    on_hub = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    if not on_hub or path.parent.exists() or path.suffix == ".safetensors":
        raise InputError(f"There is no encoder at {name}. Expected a hub name, or a folder with {_FILE}.")
    require_extra("huggingface_hub", "hub", "Fetching an encoder by name")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:  # The hub's errors and those of its HTTP client share no narrower base.
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot fetch the encoder {name}: {cause} Give a folder with {_FILE}.") from error
