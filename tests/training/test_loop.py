import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from PIL import Image
from torch import nn

import shiftgauge as sg
from shiftgauge import training
from tests.training.samples import Spy, images, same_weights, table, tiny


class Fault(Spy):
    """Goes wrong at the step `at`, counting from 1."""

    def __init__(self, at=None, fault=KeyboardInterrupt):
        super().__init__()
        self.at, self.fault = at, fault

    def penalty(self, step):
        super().penalty(step)
        if len(self.steps) != self.at:
            return 0.0
        if isinstance(self.fault, float):
            return self.fault
        raise self.fault


def test_a_seed_fixes_the_run_and_nothing_else_changes():
    network = tiny(dropout=0.3)()
    before = [torch.get_rng_state(), *(tensor.clone() for tensor in network.state_dict().values())]
    python_state = random.getstate()
    options = {"network": network, "method": training.AugMix(), "steps": 3, "batch_size": 8}
    first, again, other = (training.train(*images(), seed=seed, **options) for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)
    assert all(map(torch.equal, before, [torch.get_rng_state(), *network.state_dict().values()]))
    assert random.getstate() == python_state
    assert network.training and not first.network.training


@pytest.mark.parametrize(
    "options",
    [
        {"method": [training.ISDA(), training.Augment("gaussian_noise")], "patience": 5},
        {"method": [training.FGSM(), training.OfflineAugment("rotate", 2), training.MCDropout(samples=2)]},
        {"method": [training.Flipout(training.InvariantPrior("rotate", steps=2), samples=2)]},
        {"method": [], "members": 2, "target": images(6, seed=1), "precision": "bfloat16"},
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(options):
    def run(fault, **more):
        changed = options | {"method": [*options["method"], fault]}
        return training.train(
            *images(), network=tiny(), steps=6, batch_size=8, check_every=2, **changed, **more
        )

    with pytest.raises(KeyboardInterrupt):
        run(Fault(at=6 * options.get("members", 1) - 2), checkpoint="run.safetensors")
    resumed, unbroken = run(counter := Fault(), checkpoint="run.safetensors"), run(Fault())
    assert len(counter.steps) == 4
    assert same_weights(resumed, unbroken)
    assert resumed.history == unbroken.history


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"steps": 3}, "steps"),
        ({"method": training.Mixup(0.3)}, "method"),
        ({"network": tiny((4,))}, "network"),
        ({"x": table(seed=1)[0]}, "training data"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(change, name):
    options = {"x": table()[0], "y": table()[1], "method": training.Mixup(), "steps": 2, "checkpoint": "run"}
    training.train(**options)
    before = Path("run").read_bytes()
    with pytest.raises(sg.InputError, match=f"differs in its {name}"):
        training.train(**options | change)
    assert Path("run").read_bytes() == before


def test_a_loss_that_is_not_finite_leaves_the_checkpoint_whole():
    options = {"network": tiny((4,)), "steps": 8, "check_every": 2}
    with pytest.raises(
        training.DivergenceError, match=r"loss stopped being finite at step 6\..*whole, at step 4"
    ):
        training.train(*table(), method=Fault(6, float("nan")), checkpoint="run", **options)
    resumed = training.train(*table(), method=Fault(), checkpoint="run", **options)
    assert same_weights(resumed, training.train(*table(), **options))
    with pytest.raises(training.DivergenceError, match="Lower learning_rate"):
        training.train(*table(), learning_rate=1e30, **options)


def test_early_stopping_keeps_the_best_weights_and_never_trains_on_the_held_out_rows(rng):
    x, y, spy = rng.normal(size=(60, 4)), np.arange(60) % 3, Spy()
    trained = training.train(
        x, y, method=spy, validation=0.3, patience=3, check_every=2, steps=60, learning_rate=0.02
    )
    losses = [check.validation_loss for check in trained.history]
    assert len(spy.steps) == 2 * (np.argmin(losses) + 1 + 3) < 60
    held = ~np.isin(x[:, 0], spy.rows[:, 0])
    assert held.sum() == 18
    found = -trained.predict(x[held]).log_probabilities[np.arange(18), y[held]].mean()
    assert found == pytest.approx(min(losses), rel=1e-5)


def test_cross_domain_training_gives_the_target_its_share_unshifted_and_learns_it():
    (x, y), (new, truth), spy = table(600), table(60, seed=1), Spy()
    # In the new domain the fourth column is high, and the classes have moved on by one.
    new, truth = new + np.array([0, 0, 0, 8]), (truth + 1) % 3
    method = [training.Augment(lambda batch, rng: batch.round(1)), spy]
    trained = training.train(x, y, target=(new[:15], truth[:15]), method=method, batch_size=40, steps=100)
    assert {int(np.isin(step.rows[:, 0], new[:, 0]).sum()) for step in spy.steps} == {4}
    assert trained.accuracy(new[15:], truth[15:]) > 0.8
    assert trained.accuracy(*table(seed=2)) > 0.9


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_with_gaps_and_named_labels_is_read_by_column_name(frame):
    x, y = table()
    x[::7, 3] = np.nan
    names = np.array(["zebra", "ant", "moth"])[y]
    data = frame({**dict(zip("abcd", x.T, strict=True)), "flag": y >= 0, "label": names})
    method = training.Augment(sg.shifts.names("table")[:3], share=0.5)
    trained = training.train(data, method=method, steps=15, batch_size=32)
    assert trained.classes == ("ant", "moth", "zebra")
    assert trained.accuracy(data[["label", "d", "flag", "c", "b", "a"]]) > 0.9


def test_a_folder_of_mixed_sizes_needs_resize_and_a_bad_file_can_be_skipped():
    for number, (image, label) in enumerate(zip(*images(9, channels=3), strict=True)):
        Path(f"data/c{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).resize((8 + number, 8)).convert("RGB" if number else "L").save(
            f"data/c{label}/{number}.png"
        )
    with pytest.raises(sg.InputError, match="--resize"):
        training.train("data")
    Path("data/c0/cut.png").write_bytes(Path("data/c0/0.png").read_bytes()[:40])
    trained = training.train("data", resize=8, mean=0.5, std=[0.2, 0.2, 0.3], skip_bad=True, steps=1)
    assert trained.classes == ("c0", "c1", "c2")
    assert [notice.code for notice in trained.warnings] == ["files_skipped"]
    assert trained.network[0](torch.full((1, 3, 1, 1), 0.7)).flatten().tolist() == pytest.approx(
        [1, 1, 2 / 3]
    )


@pytest.mark.parametrize(
    ("labels", "classes"), [([1, 2, 3], "123"), ([0, 1, 3], "0123"), ([10, 9, 2], ["2", "9", "10"])]
)
def test_numbered_labels_keep_their_names(labels, classes):
    x, y = table()
    trained = training.train(x, np.array(labels)[y], steps=10)
    assert trained.classes == tuple(classes)
    assert trained.accuracy(x, np.array(labels)[y]) > 0.9


X, Y = table(60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": nn.Linear(5, 3)}, r"does not fit the network: on a batch of shape \(2, 4\)"),
        ({"network": nn.Linear(4, 2)}, r"3 classes.*gives \(2, 2\)"),
        ({"network": lambda: nn.Sequential(tiny((4,))(), nn.Softmax(1))}, "Remove its softmax"),
        ({"network": "model.onnx"}, "Expected a PyTorch module"),
        ({"network": nn.Linear(4, 3).requires_grad_(False)}, "no weights to train"),
        ({"network": nn.Linear(4, 3), "x": np.where(X[7, 0] == X, np.nan, X)}, "Row 7 .* missing value"),
        ({"network": nn.Linear(4, 3), "method": training.MCDropout()}, "dropout layers"),
        ({"network": nn.Sequential(nn.Linear(4, 3), nn.Tanh()), "method": training.ISDA()}, "nn.Linear"),
        ({"x": np.where(X[7, 0] == X, np.inf, X)}, "Row 7 .* infinite"),
        ({"x": pd.DataFrame({"a": X[:, 0], "town": "Dakar"})}, "'town' hold text"),
        ({"x": ["some text"] * 60}, "this is text"),
        ({"y": None}, "has no labels"),
        ({"y": Y[1:]}, "60 rows but 59 labels"),
        ({"y": np.zeros(60)}, "two classes or more"),
        ({"y": X[:, 0]}, "Expected classes as labels"),
        ({"y": [None, *Y[1:]]}, "Row 0 .* is empty"),
        ({"classes": [0, 1]}, "'2', which are not among"),
        ({"validation": (X[:, :3], Y)}, r"takes rows of shape \(4,\)"),
        ({"validation": 20}, "share of the rows"),
        ({"method": [training.FGSM(), training.Mixup()]}, "Only one method can set the loss"),
        ({"method": training.AugMix}, "Expected a method such as"),
        ({"method": training.Augment(lambda batch, rng: batch[1:])}, "rows like those it got"),
        ({"method": training.Augment("subpopulation")}, "part them from their labels"),
        ({"steps": 0}, "steps to be a whole number"),
        ({"learning_rate": float("nan")}, "learning_rate to be a finite number"),
        ({"device": "abacus"}, "Cannot use the device"),
        ({"resize": 8}, "are for images"),
        ({"checkpoint": "nowhere/run"}, "no folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(sg.InputError, match=message):
        training.train(**{"x": X, "y": Y, "steps": 1} | change)
