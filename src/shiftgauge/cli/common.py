"""Options that several commands share, and how results leave the program."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from shiftgauge.core.errors import InputError, require_extra

if TYPE_CHECKING:
    from shiftgauge.data.logged import Log
    from shiftgauge.leaflet.leaflet import Leaflet

BAD_INPUT = 2
_STATUS = {"reject": 3, "label": 4}
MODEL_HELP = "An ONNX file, a Hugging Face name or folder, or package.module:name."


def option(description: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=description, metavar=metavar)


LeafletPath = Annotated[Path, typer.Argument(metavar="LEAFLET", help="What `fit` wrote.")]
Model = Annotated[str | None, option(MODEL_HELP)]
SecondModel = Annotated[str | None, option("The same task learned from another seed.")]
PredictionsPath = Annotated[
    Path | None, option("A table of logged outputs, in place of a model and its data.")
]
Require = Annotated[float | None, option("The worst acceptable value, such as 0.85. It gives a verdict.")]
Level = Annotated[float, option("The interval's two-sided level.")]
Metric = Annotated[str, option("What --require is about.")]
AnyMetric = Annotated[str | None, option("What --require is about, if not the accuracy, mae or micro_f1.")]
AsJson = Annotated[bool, option("Print one JSON object.", "--json")]
Groups = Annotated[str | None, option("The column that says which rows belong together.", metavar="COLUMN")]
LabelColumn = Annotated[str | None, option("The column of labels, if not `label`.", metavar="COLUMN")]
TextColumn = Annotated[str | None, option("The column of texts to classify.", metavar="COLUMN")]
PredictionColumn = Annotated[
    str | None, option("The logged decisions, if not `prediction`.", metavar="COLUMN")
]
ScoreColumns = Annotated[str | None, option("The log's score columns: a,b or class=column,class=column.")]
ScoreKind = Annotated[str | None, option("probabilities or logits, where that is not evident.")]
Modality = Annotated[str | None, option("image, table, text or signal, where that is not evident.")]
Classes = Annotated[str | None, option("The model's classes in its order, or those that answers may name.")]
OutputName = Annotated[str | None, option("The model's output that holds its scores, if it has several.")]
SkipBad = Annotated[bool, option("Skip and count unreadable images and rows with NaN scores.", "--skip-bad")]
Resize = Annotated[str | None, option("Resize images after the shift: 224, or 224x320.", metavar="HxW")]
Mean = Annotated[str | None, option("Subtract from images in [0, 1]: one number, or r,g,b.")]
Std = Annotated[str | None, option("Then divide by this.")]
MaxRows = Annotated[int | None, option("Above this many rows, read a random sample.")]
BatchSize = Annotated[int | None, option("The most rows in one call of the model.")]
Device = Annotated[str | None, option("Where to run a network, such as cuda.")]
Workers = Annotated[int | None, option("Threads that shift rows and run the model.")]
Scheduler = Annotated[str | None, option("A Dask scheduler, whose cluster does the work.", metavar="ADDRESS")]
Seed = Annotated[int, typer.Option(help="Fixes every random choice.", min=0)]
Verbose = Annotated[bool, option("Also print the statistics and the stress tests' names.", "--verbose")]
Quiet = Annotated[bool, option("Show no progress.", "--quiet")]

_Value = TypeVar("_Value")


def several(
    text: str | None, read: Callable[[str], _Value], name: str, form: str = "numbers, such as 0.5,0.25"
) -> list[_Value] | None:
    """The values of an option that are separated by commas."""
    try:
        return None if text is None else [read(part.strip()) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"Cannot read {name} {text!r}. Expected {form}, with commas only between them."
        ) from None


def list_or_mapping(
    text: str | None, read: Callable[[str], _Value], name: str, form: str = "class=column pairs"
) -> list[_Value] | dict[str, _Value] | None:
    """Either `a,b` or `key=a,key=b`."""
    if text is None or "=" not in text:
        return several(text, read, name, form)

    def pair(part: str) -> tuple[str, _Value]:
        key, value = part.rsplit("=", 1)
        return key.strip(), read(value.strip())

    pairs = several(text, pair, name, form) or []
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{name} {text!r} names a class twice. Give each once.")
    return dict(pairs)


def shares(text: str | None) -> list[float] | dict[str, float] | None:
    """`--class-shares`, as fractions or percentages. After a class's name, a decimal comma is plain too."""

    def share(part: str) -> float:
        return float(part[:-1]) / 100 if part.endswith("%") else float(part)

    pointed = text and re.sub(r"(=\s*\d+),(\d+\s*%?\s*)(?=,|$)", r"\1.\2", text)
    return list_or_mapping(pointed, share, "--class-shares", "shares such as cat=0.3 or cat=30%")


def preprocessing(resize: str | None, mean: str | None, std: str | None) -> dict[str, Any]:
    size = several(resize and resize.lower().replace("x", ","), int, "--resize", "whole numbers of pixels")
    return {
        "resize": size * 2 if size and len(size) == 1 else size,
        "mean": several(mean, float, "--mean"),
        "std": several(std, float, "--std"),
    }


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults serve for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def read_log(path: Path, score_columns: str | None, groups: str | None = None, **options: Any) -> "Log":
    from shiftgauge.data.logged import read_predictions
    from shiftgauge.inference.logs import MAX_LOGGED_ROWS

    columns = list_or_mapping(score_columns, str, "--score-columns")
    options = {"max_rows": MAX_LOGGED_ROWS, "extras": [groups] if groups else [], **given(**options)}
    return read_predictions(path, score_columns=columns, **options)


def like(leaflet: "Leaflet") -> dict[str, Any]:
    """The options that read a log as this leaflet's kind."""
    return {"task": leaflet.task, "classes": leaflet.classes}


def refuse_given(reason: str, **options: Any) -> None:
    """An option that would be ignored is refused."""
    for name in given(**options):
        raise InputError(f"--{name.replace('_', '-')} has no use {reason}. Leave it out.")


@contextmanager
def clean_output() -> Iterator[None]:
    """Whatever a user's model prints goes to standard error, where it cannot spoil the JSON."""
    with redirect_stdout(sys.stderr):
        yield


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    require_extra("distributed", "dask", "Working on a cluster")
    from distributed import Client

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


def finish(text: object, fields: Mapping[str, Any], as_json: bool, verdict: str | None = None) -> None:
    """Print a result, and exit with its verdict's status."""
    print(json.dumps(fields, allow_nan=False) if as_json else text)
    raise typer.Exit(_STATUS.get(verdict or "", 0))
