"""Values, tags and answers as `Predictions`, and the readers of numbers and tags."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shiftgauge import InputError, Predictions
from shiftgauge.core.predictions import concatenate, restored
from shiftgauge.core.tags import read_tags, tag_texts
from shiftgauge.core.values import read_numbers

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
SCORES, AB = [[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]], ["a", "b"]
KINDS = {
    "scores": {"probabilities": SCORES, "classes": AB, "views": [["a"], ["a"], ["b"]]},
    "values": {"values": [1, 2, 3], "views": [[1.5], [2], [3]]},
    "tags": {"logits": SCORES, "classes": AB, "task": "multilabel", "views": np.eye(3, 2)[:, None]},
    "answers": {"decisions": ["a", "?", "B."], "classes": AB, "confidence": [0.9, None, 0.6]},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_be_cut_joined_reordered_and_stored(kind):
    whole = Predictions(**KINDS[kind], features=SCORES, second=Predictions(**KINDS[kind]))
    joined = concatenate([whole.take(np.array([0])), whole.take(np.array([1, 2]))])
    turned = joined.aligned(whole.classes[::-1])
    stored = {name: array.astype(float) for name, array in turned.arrays().items()}
    back = restored(whole.task, turned.classes, stored).aligned(whole.classes)
    assert (back.task, len(back), back.arrays().keys()) == (whole.task, 3, whole.arrays().keys())
    for name, array in whole.arrays().items():
        np.testing.assert_array_equal(back.arrays()[name], array, strict=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"values": [1, np.inf]}, "row 1"),
        ({"values": ["1", "lots"]}, "row 1.*'lots'"),
        ({"values": ["1,234", "2"]}, "decimals or thousands"),
        ({"values": ["1.234", "2,5"]}, "decimals or thousands"),
        ({"values": np.ones((3, 5, 4))}, "MeanAudit"),
        ({"values": [1], "classes": AB}, "classes="),
        ({"values": [1, 2, 3], "second": Predictions(probabilities=SCORES)}, "Expected regression"),
        ({"probabilities": [[0.9, 0.9]]}, 'task="multilabel"'),
        ({"probabilities": [{"boxes": []}]}, "MeanAudit"),
        ({"probabilities": [[0.9, 90]], "task": "multilabel"}, "percentages"),
        (KINDS["tags"] | {"thresholds": {"c": 0.5}}, "tags' names"),
        (KINDS["tags"] | {"thresholds": [0.5] * 3}, "each of the 2 tags"),
        (KINDS["tags"] | {"decisions": ["a", "c", ""]}, "'c'"),
        ({"logits": [[3, -np.inf]]}, "infinite"),
        ({"decisions": AB, "confidence": [0.9, None]}, "Row 1 .* no confidence"),
        ({"decisions": AB, "confidence": [90, 80]}, "percentages"),
        ({"decisions": AB, "confidence": [0.9]}, "same rows"),
        ({"decisions": AB, "logprobs": [{"a": 0.9}, {}]}, "above 0"),
        ({"decisions": [0.3, 0.7, 1], "classes": "01"}, "p_<class>"),
        ({"decisions": [1, 2], "classes": AB}, "count from 1"),
        ({"decisions": [f"It was the best of {n} times" for n in range(20)], "classes": AB}, "MeanAudit"),
    ],
)
def test_bad_outputs_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Predictions(**arguments)


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=5), st.sampled_from(".,"))
def test_numbers_come_back_with_either_mark(numbers, mark):
    numbers = [*numbers, 1.234, 0.5]
    assert read_numbers([repr(number).replace(".", mark) for number in numbers]).tolist() == numbers


@pytest.mark.parametrize(
    "truths",
    [
        np.array([[1, 1], [0, 0], [0, 1]]),
        sparse.csr_array([[1, 1], [0, 0], [0, 1]]),
        [[True, True], [False, False], [False, True]],
        pd.DataFrame({"B": [1.0, 0, 1], "a": ["yes", "no", "no"], "unused": 0}),
        pl.DataFrame({"b": [1, 0, 1], "a": [1, 0, 0]}),
        pl.Series([["a", "b"], [], ["b"]]),
        [{"a", "b"}, None, {"b": 1, "a": 0}],
        [[0, 1], [], [1]],
        pd.DataFrame({"tags": ["A; b", np.nan, "b|"]}),
        ["['a' 'b']", "(no tag)", "{b}"],
        ["[1 1]", "0,0", "[0, 1]"],
    ],
)
def test_tags_are_read_from_every_form(truths):
    found, unknown = read_tags(truths, AB)
    assert (found.astype(int).tolist(), unknown) == ([[1, 1], [0, 0], [0, 1]], [])


NAMES = st.sampled_from(["a", "b c", "x, y", "none", "[z]", "0", "1", "yes", "it's", "猫", "-", "a|b"])


@quick
@given(st.lists(NAMES, min_size=1, max_size=4, unique=True), st.randoms(use_true_random=False))
def test_a_rows_text_is_never_blank_and_reads_back_alone(tags, random):
    marks = np.array([[random.random() < 0.5 for _ in tags]])
    [text] = tag_texts(marks, tags)
    assert text.strip()
    np.testing.assert_array_equal(read_tags([text], tags)[0], marks)


def test_each_tag_has_its_own_threshold_and_is_two_classes():
    tags = Predictions(probabilities=SCORES, classes=AB, task="multilabel", thresholds={"B": 0.4})
    assert (tags.decisions.astype(int).tolist(), tags.decided) == ([[1, 0], [0, 1], [1, 1]], True)
    alone = tags.tag(1)
    assert (alone.task, alone.classes, alone.decisions.tolist()) == (
        "classification",
        ("not b", "b"),
        [0, 1, 1],
    )
    np.testing.assert_allclose(alone.probabilities, SCORES)


def test_case_spaces_and_a_full_stop_do_not_matter_and_nothing_else_names_a_class():
    said = ["Not  Spam.", " SPAM\n", "**spam**", "notspam", "spam, I think", "ham", "", None, "1"]
    found = Predictions(decisions=said, classes=["not spam", "spam"])
    assert found.decisions.tolist() == [0, 1, 1, 0, -2, -2, -2, -2, -2]


def test_the_commonest_vote_decides_and_the_first_among_equals():
    found = Predictions(decisions=[["b", "a"], ["a", "b", "b"], ["?", "no", "a"], []], classes=AB)
    assert found.decisions.tolist() == [1, 1, -2, -2]
    assert found.probabilities[:2].argmax(axis=1).tolist() == [1, 1]


def test_a_low_confidence_keeps_its_answer_on_top_and_its_order():
    own = Predictions(decisions=["b"] * 4, classes=AB, confidence=[0, 0.3, 0.6, 1]).probabilities[:, 1]
    assert 0.5 < own[0] < own[1] < own[2] == pytest.approx(0.6)


def test_a_class_may_be_missing_from_the_top_k():
    half, classes = np.log(0.5), [*AB, "c"]
    forms = [{" A": half, "b": half}, [("a", half), ("b", half), ("c", -np.inf)], [half, half, np.nan]]
    found = Predictions(logprobs=[*forms, {"Sorry": 0}], classes=classes)
    np.testing.assert_allclose(found.probabilities[:3], [[0.5, 0.5, 0]] * 3, atol=1e-9)
    assert found.decisions.tolist() == [0, 0, 0, -2]
    np.testing.assert_allclose(
        Predictions(logits=[[half, half, -np.inf]]).probabilities, [[0.5, 0.5, 0]], atol=1e-9
    )


KEYS = st.sampled_from(["choices", "message", "content", "logprobs", "token", "top_logprobs", "type", "text"])
ANY_JSON = st.recursive(
    st.sampled_from([None, "a", "", -1.5, 3, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@quick
@given(ANY_JSON)
def test_any_json_is_an_answer_or_is_refused(value):
    try:
        found = Predictions(decisions=[json.dumps(value), "a"], classes=AB)
    except InputError:
        return
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("spelling", ["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.1f} kg"])
def test_amounts_given_as_answers_point_to_regression(spelling):
    amounts = [spelling.format(amount) for amount in np.random.default_rng(0).lognormal(11, 0.5, 100)]
    with pytest.raises(InputError, match='task="regression"'):
        Predictions(decisions=amounts, classes=AB)
