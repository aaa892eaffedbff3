"""A tagger's leaflet and estimate, from logs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn import metrics as sk

import shiftgauge as sg
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.tasks.labelled import Labelled
from shiftgauge.tasks.multilabel.drawing import Drawing
from shiftgauge.tasks.multilabel.task import TASK
from tests.tagging import log_of, names, tagged

TAGS = names(3)


def drawn(seed, rows=600, tags=3, **shift):
    return tagged(np.random.default_rng(seed), rows, tags, **shift)


def fitted(odds, truths, **given):
    return sg.fit_predictions(log_of(odds, **given), truths)


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.fixture(scope="module")
def leaflet():
    return fitted(*drawn(0, 1500))


def test_with_every_row_labelled_each_metric_is_scikit_learns(leaflet):
    odds, truths = drawn(1, 200)
    odds[:, 2], truths[:, 2] = -5, 0
    result, decided = leaflet.estimate_predictions(log_of(odds), labels=truths), odds >= 0
    expected = {
        "hamming_loss": sk.hamming_loss(truths, decided),
        "exact_match": sk.accuracy_score(truths, decided),
    }
    for kind, score in {
        "f1": sk.f1_score,
        "precision": sk.precision_score,
        "recall": sk.recall_score,
    }.items():
        for mean in ("micro", "macro"):
            expected[f"{mean}_{kind}"] = score(truths, decided, average=mean, zero_division=0)
        expected |= {f"{kind}:t{at}": score(truths[:, at], decided[:, at]) for at in (0, 1)}
        assert "'t2'" in result.metrics[f"{kind}:t2"].undefined
    assert {name: one.value for name, one in result.metrics.items() if not one.undefined} == pytest.approx(
        expected
    )
    assert result.exact and result.low == result.value == result.high
    assert "tag_never_given" in codes(result)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=5), st.integers(0, 1))
def test_every_form_of_truth_reads_the_same(marks, which):
    marks, tags = np.array(marks, dtype=int), [TAGS, ["0", "1", "2"]][which]
    lists = [[tag for tag, has in zip(tags, row, strict=True) if has] for row in marks]
    frame = pd.DataFrame(marks, columns=tags)
    forms = [marks, frame.iloc[:, ::-1], sparse.csr_array(marks), list(map(set, lists))]
    forms += [] if which else [lists, pd.Series(lists), ["; ".join(row) for row in lists]]
    log = sg.Predictions(logits=marks, classes=tags, task="multilabel")
    for form in forms:
        truths, notices = TASK.read(TASK.cells(form, tags), log)
        assert (truths[:, :-1].tolist(), notices) == (marks.tolist(), [])


def test_among_a_few_labels_a_blank_is_no_label_and_an_empty_list_is_one(leaflet):
    log = log_of(drawn(1, 20)[0])
    frame = pd.DataFrame(np.nan, index=range(20), columns=TAGS)
    frame.loc[3], frame.loc[7] = [1, 1, 0], 0
    forms = {3: ["t0", "t1"], 7: [], 9: None}, [""] * 3 + ["t1|t0", "", "", "", "none"] + [None] * 12, frame
    results = [leaflet.estimate_predictions(log, labels=form) for form in forms]
    assert {(one.labels_used, one.value) for one in results} == {(2, results[0].value)}


def test_a_tag_that_the_model_lacks_is_named_and_missed(leaflet):
    odds, truths = drawn(1, 300)
    lists = [[*np.array(TAGS)[row > 0], "new"] for row in truths]
    exact = leaflet.estimate_predictions(log_of(odds), labels=lists)
    padded = [np.column_stack([part, np.full(300, mark)]) for part, mark in ((truths, 1), (odds >= 0, 0))]
    assert exact.value == pytest.approx(sk.f1_score(*padded, average="micro"))
    assert exact.metrics["exact_match"].value == 0
    assert any("'new'" in notice.message for notice in exact.warnings)
    few = leaflet.estimate_predictions(log_of(odds), labels=dict(enumerate(lists[:40])))
    assert few.low < exact.value < few.high < leaflet.source_value


def test_unnamed_outputs_take_the_labels_names_and_a_wrong_order_is_noticed():
    odds, truths = drawn(0)
    log = sg.Predictions(logits=odds, task="multilabel")
    by_frame = sg.fit_predictions(log, pd.DataFrame(truths, columns=["c", "b", "a"]))
    assert (by_frame.classes, codes(by_frame)) == (("c", "b", "a"), set())
    by_lists = sg.fit_predictions(log, [list(np.array(["c", "b", "a"])[row > 0]) for row in truths])
    assert (by_lists.classes, codes(by_lists)) == (("a", "b", "c"), {"class_order"})


@pytest.mark.parametrize("told", ["thresholds", "decisions"])
def test_a_saved_leaflet_remembers_each_tags_threshold(told, tmp_path):
    (odds, truths), cuts = drawn(0), np.array([0.2, 0.7, 0.2])
    odds[:, 2] -= 30
    fitted(odds, truths, **{told: cuts if told == "thresholds" else expit(odds) >= cuts}).save(tmp_path / "a")
    new = drawn(1, 100)[0][:, ::-1]
    log = sg.Predictions(logits=new, classes=TAGS[::-1], task="multilabel")
    assert (
        contents_of(sg.load(tmp_path / "a")).decided(log).decisions == (expit(new[:, ::-1]) >= cuts)
    ).all()


def test_decisions_that_follow_no_threshold_must_be_logged():
    odds, truths = drawn(0, 300)
    leaflet = fitted(odds, truths, decisions=truths)
    assert "decisions_missing" in codes(leaflet.estimate_predictions(log_of(odds), labels=truths))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "accuracy"}, "micro_f1"),
        ({"metric": "recall"}, "recall:t2"),
        ({"metric": "recall:t9"}, "names no tag"),
        ({"class_shares": [0.5, 0.3, 0.2]}, "for classifiers"),
        ({"labels": ["other"] * 20}, "among the model's tags"),
    ],
)
def test_bad_questions_are_refused(leaflet, options, words):
    with pytest.raises(sg.InputError, match=words):
        leaflet.estimate_predictions(log_of(drawn(1, 20)[0]), **options)


def test_segments_tags_and_the_posterior_add_up_to_the_whole(leaflet):
    odds, truths = drawn(1)
    odds[:200] /= 4
    log, labels = log_of(odds), {row: truths[row] for row in range(0, 600, 20)}
    result = leaflet.estimate_predictions(
        log, labels=labels, segments=np.arange(600) < 200, metric="hamming_loss", require=0.6
    )
    loss = result.metrics["hamming_loss"].value
    assert [one.rows for one in result.segments] == [200, 400] and result.verdict == "deploy"
    assert sum(one.rows * one.metrics["hamming_loss"].value for one in result.segments) == pytest.approx(
        600 * loss, rel=1e-3
    )
    posterior = leaflet.posterior(log, labels=labels)
    assert np.abs(posterior - log.decisions).mean() == pytest.approx(loss, rel=1e-3)
    assert posterior.mean(axis=0) == pytest.approx(list(result.class_shares.values()), rel=1e-3)
    assert (posterior[::20] == truths[::20]).all()


def test_a_site_corrects_the_estimate_from_all_of_its_labels_or_some(leaflet):
    (site, known), (odds, truths) = (drawn(seed, 1000, blur=0.4) for seed in (1, 2))
    site, odds = 1.5 * site + 2, 1.5 * odds + 2
    truth = sk.f1_score(truths, odds >= 0, average="micro")
    miss = leaflet.estimate_predictions(log_of(odds)).value - truth
    for labels in (known, {row: known[row] for row in range(0, 1000, 3)}):
        taught = leaflet.with_site(log_of(site), labels, name="there")
        assert abs(taught.estimate_predictions(log_of(odds)).value - truth) < 0.5 * miss


def test_a_change_in_one_tags_share_is_a_cause_and_no_change_is_none(leaflet):
    odds, truths = drawn(1, 3000)
    calm = leaflet.estimate_predictions(log_of(odds[:1000]))
    assert (calm.causes, calm.warnings) == ((), ())
    result = leaflet.estimate_predictions(log_of(odds[(truths[:, 1] > 0) | (np.arange(3000) < 500)]))
    assert result.causes[0].name == "t1" and "tags_per_row_changed" in codes(result)


def test_tags_that_are_absent_change_neither_the_f1_nor_its_interval(leaflet):
    def padded(odds, truths):
        return np.pad(odds, [(0, 0), (0, 30)], constant_values=-12), np.pad(truths, [(0, 0), (0, 30)])

    new, many = drawn(1), fitted(*padded(*drawn(0, 1500)))
    plain, wide = (
        leaflet.estimate_predictions(log_of(new[0])),
        many.estimate_predictions(log_of(padded(*new)[0])),
    )
    assert "rare_tags" in codes(many) and wide.metrics["recall:t9"].undefined
    assert (wide.low, wide.value, wide.high) == pytest.approx((plain.low, plain.value, plain.high), abs=0.025)


def test_copies_of_one_tag_fail_together_so_they_say_no_more_than_it_does():
    def estimated(copies):
        source, (odds, truths) = (
            [part.repeat(copies, axis=1) for part in drawn(seed, tags=1)] for seed in (0, 1)
        )
        return fitted(*source).estimate_predictions(
            log_of(odds), labels={row: truths[row] for row in range(0, 600, 6)}
        )

    one, six = estimated(1), estimated(6)
    assert six.high - six.low == pytest.approx(one.high - one.low, rel=0.25)
    assert six.metrics["exact_match"].value == pytest.approx(1 - one.metrics["hamming_loss"].value, abs=0.02)


def test_labels_mend_an_unseen_shift_and_the_interval_covers(leaflet):
    rng, found = np.random.default_rng(0), []
    for lean in (-0.8, 0, 0.8):
        odds, truths = tagged(rng, 1000, 3, lean=lean)
        log, truths = log_of(odds), np.pad(truths, [(0, 0), (0, 1)])
        bare, truth = TASK.assessment(contents_of(leaflet), log), TASK.measured(log, truths)
        for _ in range(8):
            rows = np.sort(rng.choice(1000, 40, replace=False))
            outcomes = Drawing(replace(bare, labelled=Labelled(rows, truths[rows])), bare.believed).outcomes()
            alone = TASK.measured(log.take(rows), truths[rows])
            found.append(np.append(outcomes.intervals([TASK.headline], 0.9)[0], alone) - truth)
    value, low, high, alone = np.transpose(found)
    assert np.mean((low <= 0) & (high >= 0)) >= 0.83
    assert np.abs(value).mean() < 0.9 * np.abs(alone).mean()


def test_too_many_tags_are_refused():
    with pytest.raises(sg.InputError, match="limit is 1,000"):
        fitted(np.zeros((10, 1001)), np.ones((10, 1001)))


def test_a_frame_of_scores_is_read_by_its_names(leaflet):
    chances = pd.DataFrame(expit(drawn(1)[0]), columns=TAGS)
    given_as = [
        sg.Predictions(probabilities=frame, task="multilabel")
        for frame in (chances, chances[list(TAGS)[::-1]])
    ]
    assert leaflet.estimate_predictions(given_as[0]).value == leaflet.estimate_predictions(given_as[1]).value


def test_a_log_is_fitted_at_the_given_thresholds():
    odds, truths = drawn(0)
    found = sg.fit_predictions(log_of(odds), truths, thresholds=0.2)
    assert found.source_value == pytest.approx(sk.f1_score(truths, expit(odds) >= 0.2, average="micro"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([TAGS[0], "N/A"], "no tag or no label"),
        ([[1, 3], [2]], "number the tags from 1"),
        ([TAGS[0], "0,1,0"], "mix rows of 0 and 1"),
        ([{TAGS[0]: 0.7}, {TAGS[1]: 1}], "0 or 1 for each tag"),
    ],
)
def test_truths_that_could_mean_two_things_are_refused(leaflet, cells, message):
    with pytest.raises(sg.InputError, match=message):
        leaflet.estimate_predictions(log_of(drawn(1)[0]), labels=dict(enumerate(cells)))


def test_blank_cells_that_seem_to_mean_no_tag_are_refused(leaflet):
    odds, truths = drawn(1)
    cells = [";".join(np.array(TAGS)[row.astype(bool)]) for row in truths]
    with pytest.raises(sg.InputError, match="A blank means not labelled"):
        leaflet.estimate_predictions(log_of(odds), labels=cells)
    whole = leaflet.estimate_predictions(
        log_of(odds), labels=[cell.replace(";", " ") or "[]" for cell in cells]
    )
    assert whole.value == pytest.approx(sk.f1_score(truths, odds >= 0, average="micro"))
