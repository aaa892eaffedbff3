"""Writing a network as ONNX, in the shape that `fit` reads best."""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.models.pytorch import last_linear
from shiftgauge.training.examples import Form
from shiftgauge.training.networks import logits_in


class _Exported(nn.Module):
    """Gives the logits and, where there is a linear layer, the input of the last one as features."""

    def __init__(self, network: nn.Module):
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        with last_linear(self.network) as seen:
            logits = logits_in(self.network(inputs))
        return (logits, seen[1].flatten(1)) if seen else (logits,)


def onnx_bytes(network: nn.Module, form: Form, metadata: Mapping[str, str]) -> bytes:
    require_extra("onnxscript", "train", "Writing ONNX")
    import onnx

    module = _Exported(copy.deepcopy(network).cpu().to(memory_format=torch.contiguous_format)).eval()  # type: ignore[call-overload]
    example = torch.zeros(2, *form.shape)
    names = ["logits", "features"][: len(module(example))]
    # The exporter warns of each package that it could have served and does not find.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                (example,),
                input_names=["input"],
                output_names=names,
                dynamic_shapes=({0: torch.export.Dim("rows")},),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(
            f"PyTorch cannot export this network to ONNX: {cause}. Save it as safetensors, and give `fit` "
            "the module itself."
        ) from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        # These hold stack traces, with the paths of the machine that trained.
        node.ClearField("metadata_props")
    if form.columns and len(form.columns) > 1:
        _name_columns(model, form.columns)
    onnx.helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())


def _name_columns(model: Any, columns: Sequence[str]) -> None:
    """Give each column an input of its own, so that a table in another order cannot be misread."""
    import onnx

    if clash := [output.name for output in model.graph.output if output.name in columns]:
        raise InputError(f"The column {clash[0]!r} has the name of an output in ONNX. Rename the column.")
    outputs = [output.name for output in model.graph.output]
    graph = onnx.compose.add_prefix_graph(model.graph, "network/", inplace=True)
    graph.node.insert(0, onnx.helper.make_node("Concat", columns, [graph.input.pop().name], axis=1))
    for name in columns:
        graph.input.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["rows", 1]))
    for output, name in zip(graph.output, outputs, strict=True):
        graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
        output.name = name
