import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from shiftgauge import training
from shiftgauge.advice.recipe import Step
from shiftgauge.cli import main
from shiftgauge.training.naming import KINDS, methods_named
from tests.training.samples import images, same_weights, table

NAMES = np.array(["zebra", "ant", "moth"])


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return err if status == 2 else json.loads(out) if "--json" in line else out

    return command


def write_table(path, count, seed, columns="abcd"):
    x, y = table(count, seed, gap=2)
    pd.DataFrame(x, columns=list("abcd")).assign(label=NAMES[y])[[*columns, "label"]].to_csv(
        path, index=False
    )
    return NAMES[y]


def test_train_on_an_audit_then_fit_and_audit_again(run, home):
    write_table("source.csv", 90, 0)
    write_table("held.csv", 90, 1, columns="dcba")
    truth = write_table("pool.csv", 120, 2, columns="badc")
    pd.DataFrame({f"p_{name}": [1 / 3] * 120 for name in NAMES}).to_csv("old.csv", index=False)
    run("audit start --predictions old.csv --data pool.csv -o old.audit")
    with sg.Audit.editing("old.audit") as audit:
        used = sorted(audit.draw(20).tolist())
        audit.record(used, truth[used])

    found = run("train source.csv --audit old.audit --validation 0.1 --steps 20 -o new.onnx --json")
    assert found["files"] == ["new.onnx", "new.safetensors"]
    [note] = found["notes"]
    assert note == "new.trained-rows.json" and not home.exists()
    assert found["history"][-1]["validation_accuracy"] > 0.5
    trained = training.load("new.safetensors")
    fitted = run("fit new.onnx held.csv --budget 20 -o new.leaflet --json")
    assert fitted["source_accuracy"] == pytest.approx(trained.accuracy("held.csv"))
    assert fitted["source_accuracy"] > 0.7

    scores = sg.load("new.leaflet").predict("new.onnx", "pool.csv")
    assert sg.Audit(scores, notes=note).excluded.tolist() == used
    pd.DataFrame(scores.probabilities.round(3), columns=scores.classes).add_prefix("p_").to_csv(
        "new.csv", index=False
    )
    assert run("audit start --predictions new.csv -o unasked.audit --json")["excluded"] == 0
    noted = f"--notes {note} --json"
    assert run(f"audit start --predictions new.csv -o logged.audit {noted}")["excluded"] == 20
    assert (
        run(f"audit start --predictions old.csv --versus new.csv -o paired.audit {noted}")["excluded"] == 20
    )
    # The model's file needs no note.
    assert "20 rows that the model learned from" in run(
        "audit start new.leaflet pool.csv --model new.onnx -o new.audit"
    )
    assert sg.Audit.load("new.audit").excluded.tolist() == used

    write_table("pool.csv", 120, 3)
    assert "has changed since" in run("train source.csv --audit old.audit -o other.onnx", 2)


def test_your_own_network_with_advice_and_a_second_model(run):
    np.savez("source.npz", **dict(zip("xy", images(), strict=True)), classes=NAMES)
    Path("my_networks.py").write_text(
        "from torch import nn\n"
        "def build():\n    print('building')\n    return nn.Sequential(nn.Flatten(), nn.Linear(64, 3))\n"
    )
    facts = {
        "source_rows": 9,
        "new_rows": 9,
        "source_accuracy": 1,
        "differs": True,
        "closed": 1,
        "evidence": (),
    }
    advice = sg.Advice(modality="image", recipe=(Step(name="inverse", severity=5, share=1),), **facts)
    advice.save("new.advice")
    line = "train source.npz --network my_networks:build --advice new.advice --steps 4 --checkpoint run"
    found = run(f"{line} -o a.onnx --second-model b.onnx --json")
    assert found["classes"] == NAMES.tolist()
    assert all(Path(name).exists() for name in [*found["files"], "run", "run-second"])
    from my_networks import build

    first, second = (training.load(f"{name}.safetensors", build) for name in "ab")
    assert same_weights(
        second, training.train("source.npz", network=build, method=training.Augment(advice), steps=4, seed=1)
    )
    assert not same_weights(first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o model.pt", "end in .onnx"),
        ("-o a.onnx --second-model a.onnx", "would replace the first"),
        ("-o a.onnx --checkpoint a.safetensors", "is also an input"),
        ("-o a.onnx --method cutmix", "Expected a method among"),
        ("-o a.onnx --method fgsm:size=1", "It has 'epsilon'"),
        ("-o a.onnx --method fgsm:epsilon=8", "such as 8/255"),
        ("-o a.onnx --method offline", "Give --advice or --shifts"),
        ("-o a.onnx --method adain", "needs --styles"),
        ("-o a.onnx --shifts rotat", "no table shift named 'rotat'"),
        ("-o a.onnx --severities 3", "no use without --shifts"),
        ("-o a.onnx --advice source.csv", "Expected a shiftgauge advice"),
        ("-o a.onnx --network model.pt", "is a pickle"),
        ("-o a.onnx --learning-rate 1e30", "stopped being finite"),
    ],
)
def test_bad_input_writes_nothing(run, options, message):
    write_table("source.csv", 30, 0)
    assert message in run(f"train source.csv {options}", 2)
    assert [path.name for path in Path().iterdir()] == ["source.csv"]


def test_methods_are_built_from_their_names():
    shifts = training.RandomShifts("rotate")
    texts = ["FGSM: epsilon=4/255", "flipout:kl-weight=0.1,samples=3", "invariant-prior:steps=5"]
    flipout = training.Flipout(training.InvariantPrior(shifts, steps=5), kl_weight=0.1, samples=3)
    assert methods_named(texts, shifts, None, None) == [training.FGSM(4 / 255), flipout]
    found = methods_named(["adain:strength=0.2"], shifts, "paintings", "folder")
    assert found == [training.AdaIN("paintings", 0.2, encoder="folder"), training.Augment(shifts)]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.sampled_from(list(KINDS)),
    st.sampled_from(["epsilon", "share", "samples", "steps", "strength", "prior", ""]),
    st.text("0123456789./-e=, naif", max_size=6),
)
def test_any_setting_gives_methods_or_an_input_error(name, key, value):
    try:
        methods = methods_named(
            [f"{name}:{key}={value}"], "rotate", "styles" if name == "adain" else None, None
        )
    except sg.InputError:
        return
    assert methods and all(isinstance(method, training.Method) for method in methods)
