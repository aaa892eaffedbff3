"""The source keeps the shape that docs/architecture.md gives. The import contract is in pyproject.toml."""

import ast
import re
from collections import Counter
from pathlib import Path
from typing import get_args
from unittest import mock

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.core.predictions import TaskName
from shiftgauge.shifts.registry import shifts_of
from shiftgauge.shifts.signal import sensor
from shiftgauge.tasks.classification import metrics
from shiftgauge.tasks.classification.signals import SIGNALS, confidence
from tests.simulation import logged

ROOT = Path(sg.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def nodes(kind):
    for module in MODULES:
        tree = ast.parse((ROOT / module).read_text(encoding="utf-8"))
        yield from ((module, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_few_modules_are_loose_and_no_folder_is_crowded():
    counts = Counter(module.parent.as_posix() for module in MODULES)
    assert counts["."] <= 4
    assert {folder: count for folder, count in counts.items() if count > 20} == {}


def test_no_module_imports_a_private_name():
    private = [
        f"{module}: {alias.name}"
        for module, node in nodes(ast.ImportFrom)
        for alias in node.names
        if alias.name.startswith("_") and not alias.name.endswith("__")
    ]
    assert private == []


def test_only_the_leaflet_folder_reads_a_leaflets_private_contents():
    readers = {
        str(module)
        for module, node in nodes(ast.Attribute)
        if node.attr == "_contents" and ast.unparse(node.value) != "self" and module.parts[0] != "leaflet"
    }
    assert readers == set()


def test_the_page_names_every_folder_and_only_files_that_exist():
    assert {module.parts[0] for module in MODULES if module.parts[1:]} <= set(re.findall(r"`(\w+)`", PAGE))
    files = [f"/{module.as_posix()}" for module in MODULES]
    named = [name for name in re.findall(r"`([\w/]+\.py)`", PAGE) if not name.startswith("tests/")]
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def example(heading, module):
    """Run a section's code as if it stood in that module."""
    names = dict(vars(module))
    exec(PAGE.split(f"## {heading}")[1].split("```python")[1].split("```")[0], names)
    return names


def test_the_pages_metric_works_with_an_existing_leaflet():
    rng = np.random.default_rng(0)
    leaflet, (new, y) = sg.fit_predictions(*logged(rng, 500), budget=5), logged(rng, 300)
    name = f"jaccard:{leaflet.classes[1]}"
    with mock.patch.dict(metrics.BY_CLASS):
        example("Add a metric", metrics)
        free = leaflet.estimate_predictions(new, metric=name, require=0.1)
        exact = leaflet.estimate_predictions(new, labels=dict(enumerate(y))).metrics
    f1 = exact[f"f1:{leaflet.classes[1]}"].value
    assert exact[name].value == pytest.approx(f1 / (2 - f1))
    assert free.metrics[name].low < exact[name].value < free.metrics[name].high
    assert free.verdict == "deploy"


def test_the_pages_shift_is_applied():
    with mock.patch.dict(shifts_of("signal")):
        example("Add a shift", sensor)
        assert sg.shifts.apply("rectified", np.array([[[-1.0, 1.0]]]), 5).tolist() == [[[1.0, 1.0]]]


def test_the_pages_signal_reaches_new_leaflets_and_spares_old_ones():
    predictions, y = logged(np.random.default_rng(0), 500)
    old = sg.fit_predictions(predictions, y, budget=5)
    with mock.patch.dict(SIGNALS):
        example("Add a statistic", confidence)
        assert (
            0
            < sg.fit_predictions(predictions, y, budget=5).estimate_predictions(predictions).signals["margin"]
            < 1
        )
        assert "margin" not in old.estimate_predictions(predictions).signals


def test_only_tasks_and_charts_know_which_task_they_have():
    names = set(get_args(TaskName))
    blind = [module for module in MODULES if module.parts[0] != "tasks" and "charts" not in module.parts]
    # A task names these as its own: its monitor's watcher, and the estimate that is shown beside its audit.
    plugged_in = ("monitor/watchers/classes/", "audit/empirical.py")
    imported = [
        f"{module}: {node.module}"
        for module, node in nodes(ast.ImportFrom)
        if module in blind and module.parts[0] not in ("advice", "training", "applications")
        if not module.as_posix().startswith(plugged_in)
        if re.match(rf"shiftgauge\.tasks\.({'|'.join(names)})", node.module)
    ]
    compared = [
        f"{module}: {ast.unparse(node)}"
        for module, node in nodes(ast.Compare)
        if module in blind
        and names
        & {getattr(part, "value", None) for part in ast.walk(node) if isinstance(part, ast.Constant)}
    ]
    assert imported + compared == []
