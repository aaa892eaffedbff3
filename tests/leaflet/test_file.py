import json
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from tests.simulation import ends, logged, stripe_model, stripes

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def saved(simulated_leaflet, tmp_path):
    simulated_leaflet.save(tmp_path / "model.leaflet")
    return tmp_path / "model.leaflet"


def test_a_saved_leaflet_estimates_exactly_as_before(simulated_leaflet, saved):
    new = logged(np.random.default_rng(0), 300, lean=1)[0]
    assert ends(sg.load(saved).estimate_predictions(new)) == ends(simulated_leaflet.estimate_predictions(new))


def test_format_1_still_opens_and_knows_its_model():
    leaflet = sg.load(FIXTURES / "leaflet-format-1.leaflet")
    x, y = stripes(np.random.default_rng(5), 1000)
    result = leaflet.estimate(stripe_model, x)
    assert result.low < (stripe_model(x).argmax(axis=1) == y).mean() < result.high < result.low + 0.25
    with pytest.raises(sg.InputError, match="not the model"):
        leaflet.estimate(lambda batch: 2 * stripe_model(batch), x)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "empty"),
        (lambda text: text.replace('"accuracy": 0.', '"accuracy": 0.9', 1), "edited"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "newer format 99"),
        (lambda text: text.replace("shiftgauge leaflet", "shiftgauge audit"), "got shiftgauge audit"),
        (lambda text: "[" * 100_000, "another kind"),
        (lambda text: "[1]", "other JSON"),
    ],
)
def test_a_damaged_leaflet_is_refused_with_the_cause(saved, spoil, cause):
    saved.write_text(spoil(saved.read_text()))
    with pytest.raises(sg.InputError, match=cause):
        sg.load(saved)


def test_reformatting_the_json_is_not_an_edit(simulated_leaflet, saved):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True), newline="\r\n")
    assert sg.load(saved).source_accuracy == simulated_leaflet.source_accuracy


def test_a_failed_save_leaves_the_old_file(simulated_leaflet, saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    saved.write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(sg.InputError, match="No space"):
        simulated_leaflet.save(saved)
    assert [path.read_text() for path in saved.parent.iterdir()] == ["old"]


def test_a_leaflet_does_not_grow_with_the_rows(tmp_path):
    for rows in (500, 50_000):
        sg.fit_predictions(*logged(np.random.default_rng(0), rows), budget=10).save(tmp_path / str(rows))
    assert (tmp_path / "50000").stat().st_size < 1.5 * (tmp_path / "500").stat().st_size


def test_a_model_leaflet_reads_plain_scores_and_refuses_other_preprocessing():
    x, y = stripes(np.random.default_rng(0), 300)
    leaflet = sg.fit(stripe_model, x, y, budget=5, resize=12)
    result = leaflet.estimate_predictions(sg.Predictions(logits=stripe_model(x)))
    assert result.low < leaflet.source_accuracy < result.high
    assert "invariance" in result.missing_signals
    with pytest.raises(sg.InputError, match=r"resize is \(12, 12\), not \(24, 24\)"):
        leaflet.estimate(stripe_model, x, resize=24)


def test_a_logged_leaflet_says_that_it_cannot_run_a_model(simulated_leaflet):
    with pytest.raises(sg.InputError, match="estimate_predictions"):
        simulated_leaflet.estimate(stripe_model, stripes(np.random.default_rng(0), 30)[0])
