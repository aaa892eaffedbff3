"""Finding the adapter for whatever the user calls a model."""

import inspect
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from shiftgauge.core.arrays import Modality
from shiftgauge.core.errors import InputError
from shiftgauge.models.base import Hardware, Model, is_from
from shiftgauge.models.boosters import is_booster, rewrites_names, trained_columns
from shiftgauge.models.columns import respelled
from shiftgauge.models.function import FunctionModel
from shiftgauge.models.native import NativeBooster, is_native
from shiftgauge.models.onnx import OnnxModel, input_names
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.models.sklearn import SklearnModel, predicts_numbers
from shiftgauge.models.unnamed import UnnamedModel

_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".pt2", ".ckpt", ".bin")
_KINDS = "an ONNX file, a Hugging Face name or folder, or package.module:name"


def resolved(model: Any) -> Any:
    """Follow a string or path: to a Path for an ONNX file, a str for Hugging Face, or the named object."""
    if not isinstance(model, str | os.PathLike):
        return model
    path, text = Path(model).expanduser(), str(os.fspath(model))
    if path.suffix.lower() in _PICKLES:
        raise InputError(
            f"{path} is a pickle, which can run any code, so it is never opened. Export the model to ONNX, "
            "or load it in a module of your own and pass package.module:name."
        )
    if path.is_file():
        return path
    if re.fullmatch(r"[\w.]+:[\w.]+", text):
        return _imported(text.replace(".py:", ":"))
    on_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text) and path.suffix.lower() != ".onnx"
    if (path / "config.json").is_file():
        return str(path)
    if isinstance(model, str) and on_hub and not path.parent.exists():
        return text
    raise InputError(f"There is no model at {text}. Expected {_KINDS}.")


def _imported(name: str) -> Any:
    """The object called `name`, or its result if it is a function that needs no arguments."""
    here = str(Path.cwd())
    if here not in sys.path:  # As with `python -m`, a module beside the user is found.
        sys.path.append(here)
    try:
        found = pkgutil.resolve_name(name)
        return found() if _builds(found) else found
    except (Exception, SystemExit) as error:  # The user's module may raise anything, or be a script.
        raise InputError(f"Cannot load the model {name}: {type(error).__name__}: {error}") from error


def _builds(found: Any) -> bool:
    if not inspect.isfunction(inspect.unwrap(found)):
        return False
    return all(option.default is not option.empty for option in inspect.signature(found).parameters.values())


def input_columns(model: Any, data: Any = None) -> list[str] | None:
    """The table columns that a resolved model reads, if it remembers their names, spelled as in `data`."""
    header = _header(data)
    if isinstance(model, Path):
        names = input_names(model) if header else []
        return [str(label) for label in respelled(names, header)] if len(names) > 1 else None
    trained = trained_columns(model)
    if trained and header:
        return [str(label) for label in respelled(trained, header)]
    # With no header to compare, an underscore in one of LightGBM's names may stand for a space.
    return None if rewrites_names(model) and any("_" in name for name in trained or ()) else trained


def _header(data: Any) -> list[Any]:
    if not isinstance(data, str | os.PathLike):
        return list(getattr(data, "columns", ()))
    from shiftgauge.data.tables import TableFile

    try:
        return list(TableFile(data).columns)
    except InputError:  # It is no table, or opening it as data will say what is wrong.
        return []


def adapt(
    model: Any,
    modality: Modality,
    preprocessing: Preprocessing,
    hardware: Hardware,
    output: str | None = None,
) -> Model:
    """Put a resolved model behind the common interface. Its scores are `output`, if it has such a one."""
    if isinstance(model, Path):
        return OnnxModel(model, modality, preprocessing, hardware, output)
    if isinstance(model, type):
        raise InputError(f"Expected a trained model, got the class {model.__name__}. Pass an instance.")
    if isinstance(model, str) or is_from("transformers", model):
        from shiftgauge.models.hub import HubModel

        return HubModel(model, modality, preprocessing, hardware)
    if is_from("torch", model) and hasattr(model, "modules"):
        from shiftgauge.models.pytorch import TorchModel

        return TorchModel(model, modality, preprocessing, hardware, output)
    if is_booster(model) and is_native(model) and not hasattr(model, "predict_proba"):
        model = NativeBooster(model)
    if hasattr(model, "predict_proba") or hasattr(model, "decision_function") or predicts_numbers(model):
        estimator = SklearnModel(model, modality, preprocessing, output)
        return UnnamedModel(estimator) if estimator.only_numbers_classes else estimator
    if callable(model):
        return FunctionModel(model, modality, preprocessing, output)
    raise InputError(
        f"Expected a model that gives scores or numbers, got {type(model).__name__}. Pass a PyTorch module, "
        "a scikit-learn regressor, a classifier with predict_proba or decision_function, a booster, a "
        f"function, {_KINDS}."
    )
