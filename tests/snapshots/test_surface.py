"""The public surface: names, parameters, commands, flags, JSON keys and warning codes.

`released.txt` is what programs rely on, and never loses a line. `added.txt` is what has come since. After
adding to the surface on purpose, run `python -m tests.snapshots.test_surface` and read the diff.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

import shiftgauge as sg
from shiftgauge.cli import app
from tests.snapshots.scenario import as_json, results

RELEASED, ADDED = (Path(__file__).with_name(name) for name in ("released.txt", "added.txt"))
MODULES = ("", ".shifts", ".metrics", ".theory", ".training")
APPLICATIONS = (".applications.echograms", ".applications.handwriting")
# Their keys are the user's classes, or are listed as values.
BY_NAME = ("class_shares", "confusion", "signals", "missing_signals", "realised_metrics", "source_metrics")


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = f" at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        plain = isinstance(each.default, int | float | str | tuple | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        yield f"parameter {name}({each.name}{default}){where}"


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("shiftgauge")]
    found = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
    for member in found - {"model_config"}:
        if not member.startswith("_"):
            yield f"name {name}.{member}"
            if inspect.isroutine(value := getattr(kind, member, None)) and not hasattr(value, "attrname"):
                yield from parameters(f"{name}.{member}", value)
    # Users get records and results from the product, and do not build them.
    if any("__init__" in vars(base) for base in ours) and not dataclasses.is_dataclass(kind):
        yield from parameters(name, kind)


def python_names():
    for suffix in (*MODULES, *APPLICATIONS):
        module = import_module(f"shiftgauge{suffix}")
        for public in module.__all__:
            name, value = f"sg{suffix}.{public}", getattr(module, public)
            yield f"name {name}"
            if inspect.isclass(value):
                yield from members(name, value)
            elif inspect.isfunction(value):
                yield from parameters(name, value)


def returned_types():
    estimate, comparison, history = (results()[name] for name in ("log", "comparison", "monitor"))
    returned = (
        *(estimate.metrics["accuracy"], estimate.segments[0], history, history.windows[0], history.settings),
        *(comparison.ranking[0], comparison.differences[0]),
    )
    for value in returned:
        yield from members(type(value).__name__, type(value))


def commands(name, command):
    yield f"command {name}"
    for each in command.params:
        if each.param_type_name == "argument":
            yield f"argument {name} {each.name}"
        else:
            yield from (f"flag {name} {flag}" for flag in (*each.opts, *each.secondary_opts))
    for inner, value in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {inner}", value)


def json_keys(path, value):
    if isinstance(value, list | tuple):
        for inner in value:
            yield from json_keys(path, inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"key {path}.{key}"
            # Whether there are any of these depends on the result.
            if key not in (*BY_NAME, "warnings", "next_steps", "moved", "causes"):
                yield from json_keys(f"{path}.{key}", inner)


def warning_codes():
    for file in Path(sg.__file__).parent.rglob("*.py"):
        for code in re.findall(
            r'(?:Notice\(\s*|\((?="rows_(?!total)))"(\w+)",', file.read_text(encoding="utf-8")
        ):
            yield f"warning {code}"


def surface():
    found = {*python_names(), *returned_types(), *warning_codes()}
    found |= set(commands("shiftgauge", typer.main.get_command(app)))
    for name in ("log", "comparison", "audit", "monitor"):
        found |= set(json_keys(name, as_json(results()[name])))
    return found | {f"signal {name}" for name in results()["table"].signals}


def lines(path):
    return set(path.read_text().splitlines())


# A limit whose default is now higher, so that labels find their rows after a month.
RAISED_DEFAULTS = {"parameter sg.Monitor(keep_rows=200000)"}


def test_everything_that_was_released_is_still_there():
    assert lines(RELEASED) - surface() == RAISED_DEFAULTS


def test_everything_that_was_added_is_listed():
    assert surface() - lines(RELEASED) == lines(ADDED)


if __name__ == "__main__":
    ADDED.write_text("".join(f"{line}\n" for line in sorted(surface() - lines(RELEASED))))
