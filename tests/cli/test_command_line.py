import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from shiftgauge.cli import main
from tests.simulation import draw, stripes

DIGITS = Path(__file__).parents[3] / "shared" / "benchmark" / "digits"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return command


def log(name, seed, **shift):
    logits, labels = draw(np.random.default_rng(seed), 600, **shift)
    table = pd.DataFrame(softmax(logits, axis=1), columns=["p_cat", "p_dog", "p_NA"])
    table.assign(label=np.array(["cat", "dog", "NA"])[labels], site=np.arange(600) % 3).to_csv(
        name, index=False
    )


@pytest.fixture
def fitted(run):
    log("validation.csv", 0)
    log("new.csv", 1)
    assert run("fit", "--predictions", "validation.csv", "-o", "m.leaflet", "--budget", "6")[0] == 0


@pytest.mark.parametrize(
    ("require", "status", "verdict"), [(0.5, 0, "deploy"), (0.99, 3, "reject"), (0.86, 4, "label")]
)
def test_the_exit_status_is_the_verdict(run, fitted, require, status, verdict):
    code, out, _ = run("estimate", "m.leaflet", "--predictions", "new.csv", "--require", require, "--json")
    result = json.loads(out)
    assert (code, result["verdict"]) == (status, verdict)
    assert result["low"] < result["accuracy"] < result["high"]
    assert verdict in run("estimate", "m.leaflet", "--predictions", "new.csv", "--require", require)[1]


def test_sites_groups_and_shares_reach_the_estimate(run, fitted):
    log("other.csv", 2, lean=1)
    run(
        "fit",
        "--predictions",
        "validation.csv",
        "--site",
        "other.csv",
        "--groups",
        "site",
        "-o",
        "s.leaflet",
        "--budget",
        "6",
    )
    kinds = [test["kind"] for test in json.loads(Path("s.leaflet").read_text())["content"]["tests"]]
    assert (kinds.count("site"), kinds.count("group")) == (1, 3)
    out = run(
        "estimate",
        "s.leaflet",
        "--predictions",
        "new.csv",
        "--class-shares",
        "dog=0.3,cat=0.4,NA=0.3",
        "--json",
    )[1]
    assert json.loads(out)["class_shares"] == pytest.approx({"cat": 0.4, "dog": 0.3, "NA": 0.3})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit --predictions absent.csv -o m.leaflet", "absent.csv"),
        ("fit --predictions new.csv -o new.csv", "also an input"),
        ("fit --predictions new.csv -o no/such.leaflet", "Cannot write"),
        ("fit --predictions new.csv -o m.leaflet --resize 32", "--resize has no use"),
        ("fit absent.onnx new.csv -o m.leaflet", "no model at absent.onnx"),
        ("fit -o m.leaflet", "MODEL and DATA"),
        ("estimate new.csv --predictions new.csv", "Expected a shiftgauge leaflet"),
        ("estimate m.leaflet new.csv", "--model"),
        ("estimate m.leaflet --predictions new.csv --require 85", "0.85"),
        ("estimate m.leaflet --predictions new.csv --class-shares cat=lots", "--class-shares"),
    ],
)
def test_bad_input_exits_with_2_and_touches_nothing(run, fitted, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = run(*arguments.split())
    assert (code, out) == (2, "")
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_that_prints_does_not_spoil_the_json(run):
    Path("chatty_model.py").write_text(
        "from tests.simulation import stripe_model\n"
        "def model(batch):\n    print('hello')\n    return stripe_model(batch)\n"
    )
    x, y = stripes(np.random.default_rng(0), 100)
    np.savez("data.npz", x=x, y=y)
    assert run("fit", "chatty_model:model", "data.npz", "-o", "m.leaflet", "--budget", "5")[0] == 0
    code, out, err = run("estimate", "m.leaflet", "data.npz", "--model", "chatty_model:model", "--json")
    assert (code, json.loads(out)["rows"], "hello" in err) == (0, 100, True)


def test_help_loads_nothing_heavy():
    script = "import sys, shiftgauge.cli; print({'numpy', 'pydantic', 'torch', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_demo_is_right_about_its_own_story(run):
    code, out, _ = run("demo", "--json")
    story = json.loads(out)
    assert code == 0
    assert story["low"] < story["true_accuracy"] < story["high"] < story["source_accuracy"]


@pytest.mark.skipif(not DIGITS.exists(), reason="the natural-shift benchmark is not beside the checkout")
def test_real_digits(run):
    model = DIGITS / "mnist-a.onnx"
    run("fit", model, DIGITS / "mnist.npz", "-o", "m.leaflet", "--budget", "quick")

    def estimate(data):
        return json.loads(run("estimate", "m.leaflet", data, "--model", model, "--require", 0.9, "--json")[1])

    np.savez("bare.npz", x=np.load(DIGITS / "usps.npz")["x"])
    usps, blended = estimate(DIGITS / "usps.npz"), estimate(DIGITS / "mnistm.npz")
    assert usps["accuracy"] == pytest.approx(0.87, abs=0.08)
    assert (blended["accuracy"], blended["verdict"]) == (pytest.approx(0.11, abs=0.15), "reject")
    assert estimate("bare.npz")["metrics"] == usps["metrics"]
    assert "labels_unused" in {notice["code"] for notice in usps["warnings"]}
