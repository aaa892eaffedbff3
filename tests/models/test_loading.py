import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.models import samples

MODULE = """
import functools

def predict(batch):
    print("a model may print")
    return batch[:, :3]

@functools.cache
def build(device="cpu"):
    return predict
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("shop_model.py").write_text(MODULE)
    Path("shop_script.py").write_text("raise SystemExit(1)")
    x = samples.rows_of("table")
    np.savez("data.npz", x=x, y=x[:, :3].argmax(axis=1))
    yield
    sys.modules.pop("shop_model", None)


@pytest.mark.parametrize("name", ["shop_model:predict", "shop_model:build", "shop_model.py:predict"])
def test_the_command_line_finds_a_model_by_name(project, name, capsys):
    status, printed = samples.command(capsys, "fit", name, "data.npz", "-o", "a.leaflet", "--budget", 5)
    assert (status, printed["source_accuracy"]) == (0, 1)
    status, printed = samples.command(capsys, "estimate", "a.leaflet", "data.npz", "--model", name)
    assert (status, printed["rows"]) == (0, 60)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shop_model:absent", "AttributeError"),
        ("no_such_module:model", "ModuleNotFoundError"),
        ("shop_script:model", "SystemExit"),
        ("model.joblib", "is a pickle"),
        ("model.PT", "is a pickle"),
        ("absent.onnx", "There is no model at"),
        ("data.npz", "Expected an ONNX model"),
    ],
)
def test_a_name_that_gives_no_model_is_refused(project, name, message, capsys):
    status, printed = samples.command(capsys, "fit", name, "data.npz", "-o", "a.leaflet")
    assert status == 2
    assert message in printed
    assert not Path("a.leaflet").exists()


WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ("torch", "transformers") else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
import shiftgauge as sg
heavy = {"numpy", "pandas", "scipy", "sklearn", "onnxruntime", "duckdb", "PIL"} & sys.modules.keys()
assert not heavy, heavy

from sklearn.linear_model import LogisticRegression
from tests.models import samples

for modality in ("text", "signal", "table"):
    x = samples.rows_of(modality)
    weights = samples.weights_for(x)
    model = samples.linear(weights)
    y = model(x).argmax(axis=1)
    if modality == "signal":
        model = samples.linear_onnx(sys.argv[1], weights, ["N", 2, 16])
    if modality == "table":
        model = LogisticRegression().fit(x, y)
    print(modality, samples.fitted(model, x, y).estimate(model, x).rows)
logged = sg.Predictions(probabilities=model.predict_proba(x))
print("log", sg.fit_predictions(logged, y, budget=5).estimate_predictions(logged).rows)
for model, modality in ((model, "image"), ("owner/name", "text")):
    try:
        sg.fit(model, samples.rows_of(modality), y)
    except ImportError as error:
        print(str(error).rpartition("run: ")[2])
"""


def test_without_pytorch_all_but_images_run_and_the_rest_say_what_to_install(tmp_path):
    arguments = [sys.executable, "-c", WITHOUT_TORCH, str(tmp_path / "model.onnx")]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    *ran, images, hub = done.stdout.splitlines()
    assert ran == ["text 60", "signal 60", "table 60", "log 60"]
    assert "pip install" in images and "[torch]" in images
    assert "pip install" in hub and "[hub]" in hub
