"""Saving a run between two steps, and taking it up again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor

from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import check_output
from shiftgauge.storage.records import Record
from shiftgauge.training import tensor_files
from shiftgauge.training.loop import Check, Loop
from shiftgauge.training.tensor_files import tensors_of

_KIND = "checkpoint"


class Stored(Record):
    identity: dict[str, str]
    """What the run was given. Only the same run may resume."""
    history: tuple[Check, ...]


def described(value: object) -> str:
    """Like `repr`, but the same in every process and complete for arrays."""
    if is_dataclass(value):
        parts = (f"{field.name}={described(getattr(value, field.name))}" for field in fields(value))
        return f"{type(value).__name__}({', '.join(parts)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(described, value))}]"
    if isinstance(value, partial):
        return described([value.func, value.args, sorted(value.keywords.items())])
    if isinstance(value, np.ndarray):
        return f"array {hashlib.sha256(value.tobytes()).hexdigest()[:12]}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


class Checkpoint:
    def __init__(self, path: Path, identity: Mapping[str, str]):
        self._path, self._identity = path, dict(identity)
        self._found = tensor_files.read(path, _KIND, Stored) if path.exists() else None
        check_output(path, _KIND)
        stored = identity if self._found is None else self._found[0].identity
        for name in identity:
            if stored.get(name) != identity[name]:
                raise InputError(
                    f"The checkpoint {path} is from a run that differs in its {name}: {stored.get(name)} "
                    f"there, {identity[name]} here. Give the same options to resume, or another checkpoint."
                )

    @property
    def exists(self) -> bool:
        return self._found is not None

    def save(self, loop: Loop) -> None:
        moments = {
            f"{number}.{name}": value
            for number, state in loop.optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        parts = {"network": tensors_of(loop.run.network), "state": loop.run.state, "best": loop.best}
        tensors = {
            f"{part}/{name}": tensor
            for part, named in (parts | {"optimiser": moments}).items()
            for name, tensor in named.items()
        }
        record = Stored(identity=self._identity, history=tuple(loop.history))
        tensor_files.write(self._path, _KIND, record, tensors)

    def restore(self, loop: Loop) -> None:
        if self._found is None:
            return
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in self._found[1].items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        tensor_files.fill(tensors_of(loop.run.network), parts["network"], self._path)
        tensor_files.fill(loop.run.state, parts["state"], self._path)
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in parts["optimiser"].items():
            number, _, name = key.partition(".")
            weight = loop.weights[int(number)].detach()
            # The fused optimiser walks a weight and its moments in memory order, which must be the same.
            moments[int(number)][name] = tensor if name == "step" else weight.clone().copy_(tensor)
        loop.optimiser.load_state_dict(loop.optimiser.state_dict() | {"state": dict(moments)})
        loop.history, loop.best = list(self._found[0].history), parts["best"]
        self._found = None
