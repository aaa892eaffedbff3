"""Robust training for PyTorch: one loop, and methods that are small parts on it.

>>> import numpy as np
>>> from shiftgauge import training
>>> y = np.arange(64) % 2
>>> x = np.zeros((64, 8, 8, 1), dtype=np.uint8)
>>> x[y == 1, :4] = 255
>>> def dim(batch, rng):  # Any function of the raw rows, such as an advice's `transform`.
...     return (batch * rng.uniform(0.5, 1)).astype(np.uint8)
>>> trained = training.train(x, y, method=training.Augment(dim), steps=30, batch_size=16, seed=0)
>>> trained.accuracy(x, y)
1.0
>>> trained.predict(x[:2]).decisions.tolist()
[0, 1]

`trained.network` is the module, and `trained.export_onnx(path)` writes it for `fit`. With no `method`
this is ERM; `method=training.AugMix()` is another, and a list combines several. With no `network` it
trains `small_network`; yours is a module, or a function that builds one. docs/training.md has the rest.
"""

# ruff: noqa: E402
from shiftgauge.core.errors import require_extra

require_extra("torch", "train", "Training")

from shiftgauge.training.active import active_learning
from shiftgauge.training.bayes.flipout import Flipout
from shiftgauge.training.bayes.layers import FlipoutConv1d, FlipoutConv2d, FlipoutLinear, kl_divergence
from shiftgauge.training.bayes.prior import InvariantPrior
from shiftgauge.training.loop import DivergenceError
from shiftgauge.training.method import ERM, Method
from shiftgauge.training.methods.adain import AdaIN
from shiftgauge.training.methods.augment import Augment, OfflineAugment, RandomShifts
from shiftgauge.training.methods.augmix import AugMix
from shiftgauge.training.methods.dropout import MCDropout
from shiftgauge.training.methods.fgsm import FGSM
from shiftgauge.training.methods.isda import ISDA
from shiftgauge.training.methods.mixup import Mixup
from shiftgauge.training.networks import small_network
from shiftgauge.training.recipe import train
from shiftgauge.training.style.transfer import StyleTransfer
from shiftgauge.training.trained import Trained, load

__all__ = [
    "ERM",
    "FGSM",
    "ISDA",
    "AdaIN",
    "AugMix",
    "Augment",
    "DivergenceError",
    "Flipout",
    "FlipoutConv1d",
    "FlipoutConv2d",
    "FlipoutLinear",
    "InvariantPrior",
    "MCDropout",
    "Method",
    "Mixup",
    "OfflineAugment",
    "RandomShifts",
    "StyleTransfer",
    "Trained",
    "active_learning",
    "kl_divergence",
    "load",
    "small_network",
    "train",
]
