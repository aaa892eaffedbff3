"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiftgauge.core import progress
from shiftgauge.core.arrays import Ints
from shiftgauge.core.checks import between, one_of, positive, whole
from shiftgauge.core.errors import InputError
from shiftgauge.models.pytorch import evaluating
from shiftgauge.storage.records import Record
from shiftgauge.training.examples import Examples
from shiftgauge.training.method import ERM, Method, Run, Step
from shiftgauge.training.networks import logits_in
from shiftgauge.training.seeding import generator, seeded
from shiftgauge.training.tensor_files import tensors_of

_WARM_UP = 0.05


class DivergenceError(InputError):
    """The loss or its gradient stopped being finite."""


class Check(Record):
    """Where a run stood after `step` steps."""

    step: int
    loss: float
    """The mean of the method's loss since the last check."""
    validation_loss: float | None = None
    validation_accuracy: float | None = None


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    precision: str
    check_every: int
    patience: int | None
    target_share: float

    def __post_init__(self) -> None:
        whole(self.steps, "steps")
        whole(self.batch_size, "batch_size", 2)
        positive(self.learning_rate, "learning_rate")
        between(self.weight_decay, "weight_decay", 0)
        whole(self.check_every, "check_every")
        positive(self.target_share, "target_share", 0.9)
        if self.patience is not None:
            whole(self.patience, "patience")
        one_of(self.precision, "precision", ("float32", "bfloat16"))

    def rate(self, number: int) -> float:
        """A linear warm-up, then half a cosine."""
        warmth = min(1, (number + 1) / (_WARM_UP * self.steps))
        return self.learning_rate * warmth * (1 + math.cos(math.pi * number / self.steps)) / 2


@lru_cache(maxsize=4)
def _order(seed: int, purpose: str, count: int, epoch: int) -> Ints:
    return generator(seed, purpose, epoch).permutation(count)


def _batch(examples: Examples, seed: int, purpose: str, size: int, number: int) -> Examples:
    """A stretch of the endless stream in which each epoch holds every row once."""
    count = len(examples)
    epochs, places = np.divmod(np.arange(number * size, (number + 1) * size), count)
    parts = [_order(seed, purpose, count, int(epoch))[places[epochs == epoch]] for epoch in np.unique(epochs)]
    return examples.take(np.concatenate(parts))


def objective_among(methods: Sequence[Method]) -> Method:
    setters = [method for method in methods if type(method).loss is not Method.loss]
    if len(setters) > 1:
        names = " and ".join(type(method).__name__ for method in setters)
        raise InputError(f"Only one method can set the loss, but {names} each do. Keep one of them.")
    return setters[0] if setters else ERM()


def check_finite(loss: Tensor, weights: Iterable[Tensor], when: str) -> None:
    gradient = torch.nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
    if not (loss + gradient).isfinite():
        raise _diverged("gradient" if loss.isfinite() else "loss", when)


def _diverged(what: str, when: str) -> DivergenceError:
    return DivergenceError(
        f"The {what} stopped being finite at {when}. Lower learning_rate (--learning-rate), and check the "
        "data and its transform for missing or huge values."
    )


class Loop:
    def __init__(self, run: Run, methods: Sequence[Method], schedule: Schedule, validation: Examples | None):
        self.run, self.methods, self.schedule, self.validation = run, methods, schedule, validation
        self.objective = objective_among(methods)
        self.weights = [weight for weight in run.network.parameters() if weight.requires_grad]
        if not self.weights:
            raise InputError("The network has no weights to train. Set requires_grad on some of them.")
        decay = schedule.weight_decay if all(method.decays for method in methods) else 0.0
        self.optimiser = torch.optim.AdamW(self.weights, weight_decay=decay, fused=True)
        self.history: list[Check] = []
        self.best: dict[str, Tensor] = {}
        """With early stopping, the network at its lowest validation loss."""

    def finish(self, after_check: Callable[["Loop"], None] | None = None) -> None:
        """Take the steps that are left."""
        schedule, losses = self.schedule, []
        left = range(self.history[-1].step if self.history else 0, 0 if self._stalled else schedule.steps)
        for number in progress.steps(left, len(left), "Training", self.run.progress if left else False):
            losses.append(self._step(number))
            if (number + 1) % schedule.check_every == 0 or number + 1 == schedule.steps:
                self._check(number + 1, float(np.mean(losses)))
                losses.clear()
                if after_check is not None:
                    after_check(self)
                if self._stalled:
                    break
        own = tensors_of(self.run.network)
        for name, tensor in self.best.items():
            own[name].copy_(tensor)
        self.optimiser.zero_grad()

    def _step(self, number: int) -> float:
        rng = generator(self.run.seed, "step", number)
        with seeded(rng, self.run.device), torch.enable_grad():
            loss = self._loss(number, rng)
            self.optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
        check_finite(loss, self.weights, f"step {number + 1:,}")
        self.optimiser.param_groups[0]["lr"] = self.schedule.rate(number)
        self.optimiser.step()
        return loss.item()

    def _loss(self, number: int, rng: np.random.Generator) -> Tensor:
        run, batch = self.run, self._examples(number, rng)
        labels = torch.from_numpy(batch.labels).to(run.device, torch.long)
        inputs = run.form.tensor(batch.rows, run.device)
        step = Step(run, batch.rows, inputs, labels, rng, (number + 1) / self.schedule.steps)
        with torch.autocast(run.device.type, torch.bfloat16, enabled=self.schedule.precision == "bfloat16"):
            loss = self.objective.loss(step)
        return loss + sum(method.penalty(step) for method in self.methods)

    def _examples(self, number: int, rng: np.random.Generator) -> Examples:
        run, size, from_target = self.run, self.schedule.batch_size, 0
        if run.target is not None:
            share = max(self.schedule.target_share, len(run.target) / (len(run.target) + len(run.examples)))
            from_target = min(max(round(share * size), 1), size - 1)
        batch = _batch(run.examples, run.seed, "order", size - from_target, number)
        for method in self.methods:
            batch = Examples(method.shift(batch.rows, run, rng), batch.labels)
        if run.target is None:
            return batch
        return batch + _batch(run.target, run.seed, "target order", from_target, number)

    def _check(self, step: int, loss: float) -> None:
        own = tensors_of(self.run.network)
        scores = {} if self.validation is None else self._validated(self.validation)
        # An update or a batch norm's statistics can overflow while the loss is still finite.
        broken = any(tensor.isnan().any() or tensor.isposinf().any() for tensor in own.values())
        if broken or not all(map(math.isfinite, scores.values())):
            raise _diverged("network", f"step {step:,}")
        self.history.append(Check(step=step, loss=loss, **scores))
        if self.schedule.patience is not None and self._checks_since_best == 0:
            self.best = {name: tensor.clone() for name, tensor in own.items()}

    def _validated(self, examples: Examples) -> dict[str, float]:
        run, count = self.run, len(examples)
        chunks = np.array_split(np.arange(count), math.ceil(count / self.schedule.batch_size))
        with evaluating(run.network):
            inputs = (run.form.tensor(examples.take(chunk).rows, run.device) for chunk in chunks)
            logits = torch.cat([logits_in(run.network(each)).cpu() for each in inputs])
        labels = torch.from_numpy(examples.labels).long()
        return {
            "validation_loss": functional.cross_entropy(logits, labels).item(),
            "validation_accuracy": (logits.argmax(1) == labels).double().mean().item(),
        }

    @property
    def _checks_since_best(self) -> int:
        losses = [check.validation_loss for check in self.history if check.validation_loss is not None]
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0

    @property
    def _stalled(self) -> bool:
        return self.schedule.patience is not None and self._checks_since_best >= self.schedule.patience
