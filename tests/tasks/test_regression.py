"""A regression's estimate, on simulated logs whose truth is known."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn import metrics as sklearn

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.tasks.labelled import Labelled
from shiftgauge.tasks.regression.assessment import ValueAssessment
from shiftgauge.tasks.regression.loss_model import LEAF, LossModel
from shiftgauge.tasks.regression.metrics import PLAIN, named
from shiftgauge.tasks.regression.outcomes import exact_values
from shiftgauge.tasks.regression.shape import HANDFUL, Histogram, Shape

METRICS = [*PLAIN, named("within:2"), named("within:5%")]
MAE = PLAIN[0]


def log(rows, seed, noise=1.0, bias=0.0, hard=0.3, centre=0.0):
    """Errors are three times as large at the hard site, which the predictions do not show."""
    rng = np.random.default_rng(seed)
    inputs = pd.DataFrame({"size": rng.normal(centre, 1, rows), "other": rng.random(rows)})
    inputs["site"] = np.where(rng.random(rows) < hard, "hard", "easy")
    values = 100 + 10 * inputs["size"].to_numpy()
    errors = bias + noise * np.where(inputs.site == "hard", 3, 1) * rng.normal(size=rows)
    return values, values - errors, inputs


def predictions(values, truths=None, inputs=None):
    return sg.Predictions(values=values, inputs=inputs)


def fitted(values, truths, inputs=None, **options):
    return sg.fit_predictions(predictions(values, truths, inputs), truths, **options)


def intervals(leaflet, values, truths, rows=(), metrics=METRICS):
    rows = np.sort(np.array(rows, dtype=np.intp))
    found = ValueAssessment(contents_of(leaflet), predictions(values), labelled=Labelled(rows, truths[rows]))
    return found.outcomes().intervals(metrics, 0.9)


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.fixture(scope="module")
def leaflet():
    return fitted(*log(2000, 0))


@pytest.fixture(scope="module")
def bare():
    return fitted(*log(2000, 0)[:2])


def test_with_every_label_each_metric_is_scikit_learns(bare):
    values, truths, _ = log(300, 1, bias=1)
    result = bare.estimate_predictions(predictions(values), labels=truths, metric="within:2.5%")
    expected = {
        "mae": sklearn.mean_absolute_error(truths, values),
        "rmse": sklearn.root_mean_squared_error(truths, values),
        "mape": sklearn.mean_absolute_percentage_error(truths, values),
        "rmsle": sklearn.root_mean_squared_log_error(truths, values),
        "bias": np.mean(values - truths),
        "r2": sklearn.r2_score(truths, values),
        "within:2.5%": np.mean(abs(values - truths) <= 0.025 * truths),
    }
    assert result.exact and all(one.low == one.high for one in result.metrics.values())
    assert {name: one.value for name, one in result.metrics.items()} == pytest.approx(expected)
    assert sum(band["rows"] * band["mae"] for band in result.errors) / 300 == pytest.approx(expected["mae"])


def test_with_no_shift_every_metric_is_near_the_truth(bare):
    values, truths, _ = log(5000, 2)
    (value, low, high), truth = intervals(bare, values, truths).T, exact_values(METRICS, values, truths)
    assert ((low <= truth) & (truth <= high)).all()
    assert np.delete(value, 4) == pytest.approx(np.delete(truth, 4), rel=0.06)
    assert high[0] / value[0] > 1.5 * value[0] / low[0]


def test_a_share_within_a_tolerance_is_smooth_in_the_tolerance():
    values, truths, _ = log(20_000, 3, hard=0)
    metrics = [named(f"within:{tolerance}") for tolerance in np.arange(1, 21) / 10]
    found = intervals(fitted(values, truths), values, truths, metrics=metrics)[:, 0]
    assert found == pytest.approx(exact_values(metrics, values, truths), abs=0.015)


def test_inputs_or_features_show_harder_rows_that_the_predictions_hide(leaflet):
    values, truths, inputs = log(2000, 4, hard=0.7)
    truth = abs(values - truths).mean()
    assert leaflet.estimate_predictions(predictions(values, None, inputs)).value == pytest.approx(
        truth, rel=0.2
    )
    without = leaflet.estimate_predictions(predictions(values, None, inputs[["size"]]))
    assert without.value < 0.75 * truth < without.high and "signals_left_out" in codes(without)

    def with_features(values, truths, inputs):
        return sg.Predictions(values=values, features=np.column_stack([inputs.other, inputs.site == "hard"]))

    source = log(1000, 0)
    found = sg.fit_predictions(with_features(*source), source[1])
    assert found.estimate_predictions(with_features(values, truths, inputs)).value == pytest.approx(
        truth, rel=0.2
    )


def test_a_harmless_move_stays_inside_the_interval(leaflet):
    values, truths, inputs = log(2000, 5, centre=1.5)
    result = leaflet.estimate_predictions(predictions(values, None, inputs))
    assert result.low <= abs(values - truths).mean() < result.value


def test_a_few_labels_beat_the_same_labels_alone_and_cover(bare):
    rng, misses, alone, covered = np.random.default_rng(0), [], [], []
    for seed in range(32):
        shift = {"noise": rng.choice([1, 1, 1.1, 2]), "bias": rng.choice([0, 0, 0.5, -4])}
        values, truths, _ = log(200, 100 + seed, **shift)
        found, truth = intervals(bare, values, truths, range(25)), exact_values(METRICS, values, truths)
        misses.append(np.log(found[0, 0] / truth[0]))
        alone.append(np.log(abs(values - truths)[:25].mean() / truth[0]))
        covered.append((found[:, 1] <= truth) & (truth <= found[:, 2]))
    assert np.abs(misses).mean() < np.abs(alone).mean()
    assert np.mean(covered) > 0.85 and np.mean(covered, axis=0).min() >= 0.75


@pytest.mark.parametrize(
    "shift", [{"noise": 1000}, {"noise": 0.001}, {"bias": 5000}, {"noise": 0, "bias": 3}]
)
def test_a_badly_wrong_leaflet_yields_to_labels(bare, shift):
    values, truths, _ = log(1000, 6, **shift)
    [[value, low, high]], truth = (
        intervals(bare, values, truths, range(40), [MAE]),
        abs(values - truths).mean(),
    )
    assert low <= truth <= high < 2.5 * low and value == pytest.approx(truth, rel=0.25)


def test_many_labels_correct_the_tails_and_a_curved_bias(bare):
    values, truths, _ = log(20_000, 7, noise=0.1)
    truths += 20 * (np.random.default_rng(0).random(20_000) < 0.03) + ((values - 100) / 10) ** 2
    value, low, high = intervals(bare, values, truths, range(0, 20_000, 4)).T
    assert (abs(value - exact_values(METRICS, values, truths)) < high - low).all()
    assert high[0] / low[0] < 1.12


def test_labels_chosen_by_the_prediction_do_not_bias_the_rest():
    def uneven(rows, seed):
        values, truths, _ = log(rows, seed, hard=0)
        return values, values + (truths - values) * np.exp((values - 100) / 15)

    found, (values, truths) = fitted(*uneven(3000, 8)), uneven(3000, 9)
    top, truth = np.argsort(values)[-150:], abs(values - truths).mean()
    [[value, low, high]] = intervals(found, values, truths, top, [MAE])
    assert abs(values - truths)[top].mean() > 2.5 * truth
    assert value == pytest.approx(truth, rel=0.12) and low <= truth <= high
    assert high / low > np.divide(*intervals(found, values, truths, range(150), [MAE])[0, :0:-1])


@pytest.mark.parametrize("count", [0, 90])
def test_segments_add_up_and_find_the_bad_one(leaflet, count):
    values, truths, inputs = log(900, 10, bias=1)
    options = {"labels": dict(enumerate(truths[:count])) or None, "segments": inputs.site, "metric": "bias"}
    result = leaflet.estimate_predictions(predictions(values, None, inputs), **options)
    for name in ("mae", "bias"):
        total = sum(one.rows * one.metrics[name].value for one in result.segments)
        assert total / 900 == pytest.approx(result.metrics[name].value, abs=2e-3)
    found = {one.name: one.value for one in result.segments}
    assert found["hard"] > 1.5 * found["easy"]


def test_a_labelled_site_corrects_the_size_and_the_bias(bare):
    site, (values, truths, _) = log(600, 11, bias=4), log(600, 12, bias=4)
    truth, before = abs(values - truths).mean(), bare.estimate_predictions(predictions(values))
    for known in (
        fitted(*log(2000, 0)[:2], sites={"lyon": (predictions(site[0]), site[1])}),
        bare.with_site(predictions(site[0]), dict(enumerate(site[1][:60])), name="lyon"),
    ):
        after = known.estimate_predictions(predictions(values))
        assert abs(after.value - truth) < 0.5 * abs(before.value - truth) and after.low <= truth <= after.high
        assert after.metrics["bias"].value > 2


def test_groups_that_differ_widen_the_interval(bare):
    values, truths, inputs = log(2000, 0)
    new = predictions(log(500, 13)[0])
    grouped = fitted(values, truths, groups=np.arange(2000) % 10 * 2 + (inputs.site == "hard"))
    assert grouped.estimate_predictions(new).low < 0.75 * bare.estimate_predictions(new).low


def test_a_stuck_or_rescaled_model_is_named_and_not_deployed(bare):
    values, truths, _ = log(500, 14)
    for broken, code in ((np.full(500, 100.0), "stuck_model"), (values * 1000, "outside_source_range")):
        result = bare.estimate_predictions(predictions(broken), require=6)
        assert code in codes(result) and result.verdict != "deploy"
        assert result.high > 0.9 * abs(broken - truths).mean()
    assert codes(bare.estimate_predictions(predictions(values))) == set()
    assert "labels_far_off" in codes(bare.estimate_predictions(predictions(values), labels={0: 1e5, 1: 9e4}))


def test_an_undefined_metric_says_why(bare):
    values, truths, _ = log(50, 15)
    found = bare.estimate_predictions(
        predictions(np.append(values, -2)), labels={0: 0}, metric="mape", require=1
    )
    assert "divides" in found.metrics["mape"].undefined and "-1 or less" in found.metrics["rmsle"].undefined
    assert found.verdict != "deploy"
    assert (
        "same truth"
        in bare.estimate_predictions(predictions(values), labels=[0.1] * 50).metrics["r2"].undefined
    )
    with_zeros = fitted(values, np.append(truths[1:], 0))
    assert with_zeros.estimate_predictions(predictions(values)).metrics["mape"].undefined
    assert with_zeros.estimate_predictions(predictions(values), labels=truths).metrics["mape"].value > 0


def test_a_bias_is_gated_on_its_size(bare):
    values, truths, _ = log(100, 16, bias=-3)
    verdicts = [
        bare.estimate_predictions(predictions(values), labels=truths, metric="bias", require=most).verdict
        for most in (2, 4)
    ]
    assert verdicts == ["reject", "deploy"]


@pytest.mark.parametrize("name", ["accuracy", "within", "within:", "within:-1", "within:1e999", "mae:3"])
def test_a_bad_metric_is_refused(name):
    with pytest.raises(sg.InputError, match="within:10%"):
        named(name)


def test_the_posterior_has_the_labels_and_their_bias(bare):
    values, truths, _ = log(300, 17, bias=5)
    expected = bare.posterior(predictions(values), labels=dict(enumerate(truths[:50])))
    assert expected[:50] == pytest.approx(truths[:50])
    assert np.mean(values - expected) == pytest.approx(5, abs=0.6)


def test_the_leaflet_holds_no_row_and_is_read_without_scikit_learn(tmp_path):
    values, truths, inputs = log(400, 18)
    inputs.loc[:3, "site"] = "one family"
    (found := fitted(values, truths, inputs)).save(path := tmp_path / "a.leaflet")
    reference, text = (
        contents_of(found).reference,
        json.dumps(json.loads(path.read_text())["content"]["reference"]),
    )
    assert "one family" not in text and not any(f"{one:.9f}" in text for one in (*values, *truths))
    assert reference.loss_model.counts[reference.loss_model.counts > 0].min() >= LEAF
    inputs.assign(prediction=values).to_parquet(tmp_path / "new.parquet")
    program = (
        "import sys, shiftgauge as sg; print(sg.load(sys.argv[1]).estimate_predictions(sys.argv[2]).value, "
        "'sklearn' in sys.modules)"
    )
    value, imported = subprocess.check_output(
        [sys.executable, "-c", program, path, tmp_path / "new.parquet"]
    ).split()
    assert float(value) == pytest.approx(found.estimate_predictions(predictions(values, None, inputs)).value)
    assert imported == b"False"


@pytest.mark.parametrize("field", ["splits", "children", "counts"])
def test_a_loss_model_that_points_outside_itself_is_refused(leaflet, field):
    model = contents_of(leaflet).reference.loss_model
    with pytest.raises(ValidationError, match="loss model"):
        LossModel.model_validate(dict(model) | {field: getattr(model, field) - 200})


def test_the_units_do_not_matter(bare):
    (source, new), rows = (log(2000, 0), log(200, 19, bias=1)), range(20)
    scaled = fitted(source[0] * 1e-9, source[1] * 1e-9)
    expected = intervals(bare, *new[:2], rows, PLAIN[:2])
    assert intervals(scaled, new[0] * 1e-9, new[1] * 1e-9, rows, PLAIN[:2]) * 1e9 == pytest.approx(
        expected, rel=0.02
    )


def test_absurd_numbers_are_refused(bare):
    with pytest.raises(sg.InputError, match="missing value"):
        bare.estimate_predictions(predictions(np.full(20, 1e308)))


NUMBERS = st.sampled_from([0.0, 1.0, -1.0, 2.0, 1e-12, 1e12]) | st.floats(-1e3, 1e3)
PAIRS = st.lists(st.tuples(NUMBERS, NUMBERS), min_size=10, max_size=40).map(lambda rows: np.array(rows).T)


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(PAIRS, PAIRS, st.integers(0, 12))
def test_any_numbers_give_metrics_that_agree(source, new, count):
    result = fitted(*source).estimate_predictions(
        predictions(new[0]),
        labels=dict(enumerate(new[1][:count])) or None,
        segments=np.arange(new.shape[1]) // 20,
    )
    json.dumps(result.to_dict(), allow_nan=False)
    mae, rmse, bias = (result.metrics[name].value for name in ("mae", "rmse", "bias"))
    assert abs(bias) * (1 - 1e-9) <= mae <= rmse * (1 + 1e-9) + 1e-100
    assert all(one.low <= one.value <= one.high for one in result.metrics.values() if one.interval)
    assert result.low >= abs(new[0] - new[1])[:count].sum() / new.shape[1] * (1 - 1e-9)


@settings(max_examples=60, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.lists(NUMBERS, min_size=10, max_size=80).map(np.array))
def test_summaries_pool_a_handful_of_rows_and_keep_the_whole(values):
    shape, histogram = Shape.of(values), Histogram.of(values, np.arange(1, 10) / 10, HANDFUL)
    assert shape.chances.min() * len(values) > HANDFUL - 0.5 and min(histogram.counts) >= HANDFUL
    assert shape.mean == pytest.approx(values.mean(), abs=1e-9 * abs(values).max())
    assert histogram.counted(values).tolist() == list(histogram.counts)


def test_amounts_that_are_mostly_zero_keep_their_error_on_the_sources_own_rows():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame({"risk": rng.random(4000)})
    risky = inputs.risk.to_numpy() > 0.9
    values, truths = 100.0 * risky, risky * rng.exponential(100, 4000)
    for columns in (inputs, None):
        leaflet = fitted(values, truths, columns)
        result = leaflet.estimate_predictions(predictions(values, truths, columns))
        assert result.low < leaflet.source_value < result.high
        assert result.value == pytest.approx(leaflet.source_value, rel=0.35)
        assert "labels_in_other_units" not in codes(leaflet)


@pytest.mark.parametrize("factor", [1e-3, 100])
def test_labels_in_other_units_are_warned_of_at_a_fit_and_at_an_estimate(bare, factor):
    values, truths, _ = log(300, 1)
    few = dict(enumerate(factor * truths[:10]))
    assert "labels_in_other_units" in codes(fitted(values, factor * truths))
    assert "labels_in_other_units" in codes(bare.estimate_predictions(predictions(values), labels=few))
    assert "labels_in_other_units" not in codes(bare.estimate_predictions(predictions(values), labels=truths))


def test_a_masked_cell_is_missing(bare):
    values, truths, _ = log(300, 1)
    masked = np.ma.array(truths, mask=np.arange(300) >= 20)
    assert bare.estimate_predictions(predictions(values), labels=masked).labels_used == 20
    with pytest.raises(sg.InputError, match="row 20"):
        predictions(masked)


def test_a_requirement_typed_in_per_cent_is_refused(bare):
    with pytest.raises(sg.InputError, match="from 0 to 1"):
        bare.estimate_predictions(predictions(log(300, 1)[0]), metric="mape", require=15)


def test_a_point_in_a_sheet_of_semicolons_may_mark_thousands(bare, tmp_path):
    def mae(sheet):
        (tmp_path / "sheet.csv").write_text(sheet)
        return bare.estimate_predictions(predictions([0.0, 0.0]), labels=tmp_path / "sheet.csv").value

    assert mae("row;label\n0;1,500\n1;2,500\n") == mae("row,label\n0,1.500\n1,2.500\n") == 2
    with pytest.raises(sg.InputError, match="decimals or thousands"):
        mae("row;label\n0;1.500\n1;2.500\n")


def test_every_sheet_on_the_command_line_is_used_and_the_next_draw_is_fresh(
    bare, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    values, truths, _ = log(2000, 1)
    bare.save("a.leaflet")
    pd.DataFrame({"prediction": values}).to_csv("new.csv", index=False)
    for name, rows in (("a.csv", np.arange(10)), ("b.csv", np.arange(5, 20))):
        pd.DataFrame({"row": rows, "label": truths[rows]}).to_csv(name, index=False)
    asked = f"--labels a.csv --labels b.csv --require {bare.source_value} --json"
    with pytest.raises(SystemExit):
        main(f"estimate a.leaflet --predictions new.csv {asked}".split())
    found = json.loads(capsys.readouterr().out)
    assert found["labels_used"] == 20
    assert "--seed 20" in found["next_steps"][0]["command"]


def test_a_deploy_under_a_cap_that_labels_met_has_a_reservation():
    values, truths, _ = log(300, 1)
    truths[::30] += 1000
    audit = sg.Audit(predictions(values), metric="mae", cap=10, require=5)
    rows = audit.draw(300)
    audit.record(rows, truths[rows])
    assert "Verdict: deploy with reservations" in str(audit)
    assert "10 of the 300 labels met the cap" in str(audit)
