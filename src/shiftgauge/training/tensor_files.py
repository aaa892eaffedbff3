"""Tensors and a checked record in one safetensors file. Nothing here unpickles."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from shiftgauge.core.errors import InputError, listed, require_extra
from shiftgauge.data.paths import blamed_on
from shiftgauge.storage import records
from shiftgauge.storage.files import PathLike, resolved, write_atomically
from shiftgauge.storage.formats import format_of
from shiftgauge.storage.records import Record
from shiftgauge.version import __version__

_Stored = TypeVar("_Stored", bound=Record)


def tensors_of(network: nn.Module) -> dict[str, Tensor]:
    """The network's own tensors, not copies. One that several layers share comes once."""
    return {name: t.detach() for name, t in chain(network.named_parameters(), network.named_buffers())}


def fill(own: Mapping[str, Tensor], stored: Mapping[str, Tensor], path: PathLike) -> None:
    odd = [name for name in {**own, **stored} if _shape(own.get(name)) != _shape(stored.get(name))]
    if odd:
        raise InputError(
            f"{path} is for another network: {listed(odd, 3)} is missing or has another shape. "
            "Give the network that was trained."
        )
    for name, tensor in own.items():
        tensor.copy_(stored[name])


def _shape(tensor: Tensor | None) -> torch.Size | None:
    return None if tensor is None else tensor.shape


def checksum(tensors: Mapping[str, Tensor], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        digest.update(tensor.cpu().reshape(-1).contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write(path: PathLike, kind: str, record: Record, tensors: Mapping[str, Tensor]) -> None:
    require_extra("safetensors", "train", f"Writing a {kind}")
    from safetensors.torch import save

    plain = {
        name: t.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, t in tensors.items()
    }
    content = json.dumps(records.content_of(record, path, kind))
    header = {
        "kind": f"shiftgauge {kind}",
        "shiftgauge_format": str(format_of(kind)),
        "written_by": __version__,
    }
    write_atomically(path, save(plain, {**header, "sha256": checksum(plain, content), "content": content}))


@contextmanager
def opened(path: PathLike, kind: str) -> Iterator[Any]:
    require_extra("safetensors", "train", f"Reading a {kind}")
    from safetensors import SafetensorError, safe_open

    if not resolved(path).is_file():
        raise InputError(f"There is no {kind} at {path}. Expected a safetensors file.")
    try:
        with safe_open(resolved(path), "pt") as file:
            yield file
    except (SafetensorError, OSError) as error:
        raise InputError(
            f"Expected the {kind} {path} to be a safetensors file, but it is truncated or of another kind "
            f"({error}). Pickles such as .pt files are never opened."
        ) from error


def read(path: PathLike, kind: str, shape: type[_Stored]) -> tuple[_Stored, dict[str, Tensor]]:
    """Refuses a file that is cut short, edited, of another kind or newer."""
    with opened(path, kind) as file:
        header = file.metadata() or {}
        if header.get("kind") != f"shiftgauge {kind}":
            held = f"a {header['kind']}" if "kind" in header else "other tensors"
            raise InputError(f"Expected a shiftgauge {kind} in {path}, got {held}.")
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    stated, content = header.get("shiftgauge_format", ""), header.get("content", "")
    found = int(stated) if stated.isdecimal() else 0
    records.check_format(found, header.get("written_by"), path, kind)
    records.check_sum(header.get("sha256"), checksum(tensors, content), path, kind)
    with blamed_on(path, ValueError, RecursionError):
        fields = json.loads(content)
    return records.record_of(shape, fields, found, path, kind), tensors
