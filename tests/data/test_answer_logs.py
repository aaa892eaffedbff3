"""Logs of answers, and the JSON Lines of chat APIs."""

import json
from math import log

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.core.answers import answer_notices

CLASSES = ["bad", "very bad", "very good"]
# "very good" at 0.8 * 0.75, and its rivals at 0.2 each.
STEPS = [
    ("very", 0.8, {"very": 0.8, "Bad": 0.2}),
    (" good", 0.75, {" good": 0.75, " bad": 0.25}),
    (".", 0.5, {}),
]
TEXT, SCORED, BARE = "very good.", [0.2, 0.2, 0.6], [0, 0, 1]


def entries(key="logprob", steps=STEPS):
    return [
        {"token": token, key: log(p), "top_logprobs": [{"token": t, key: log(q)} for t, q in top.items()]}
        for token, p, top in steps
    ]


def chat(content=TEXT, logprobs=None, **message):
    message = {"role": "assistant", "content": content, "refusal": None, **message}
    return {"object": "chat.completion", "choices": [{"message": message, "logprobs": logprobs}]}


def responses(part):
    thought = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "bad"}]}
    output = [thought, {"type": "message", "role": "assistant", "status": "completed", "content": [part]}]
    return {"object": "response", "error": None, "output": output, "text": {"format": {"type": "text"}}}


def anthropic(*blocks):
    return {"type": "message", "role": "assistant", "model": "m", "content": list(blocks)}


def gemini():
    chosen = entries("logProbability")
    logs = {"chosenCandidates": chosen, "topCandidates": [{"candidates": c["top_logprobs"]} for c in chosen]}
    parts = [{"text": "bad", "thought": True}, {"text": TEXT}]
    return {"candidates": [{"content": {"parts": parts, "role": "model"}, "logprobsResult": logs}]}


def completion():
    tops = [{token: log(p) for token, p in top.items()} | {"bad": -np.inf} for *_, top in STEPS]
    logs = {
        "tokens": [s[0] for s in STEPS],
        "token_logprobs": [log(s[1]) for s in STEPS],
        "top_logprobs": tops,
    }
    return {"choices": [{"text": TEXT, "logprobs": logs}]}


def batch(body):
    return {"custom_id": "r", "response": {"status_code": 200, "body": body}, "error": None}


CHAT, REFUSAL = chat(logprobs={"content": entries()}), chat(None, refusal="I can't help")
BLOCKS = {"type": "thinking", "thinking": "bad"}, {"type": "text", "text": TEXT}
BLOCKED = {"promptFeedback": {"blockReason": "SAFETY"}}
IN_JSON = [('{"label":"', 0.5, {"bad": 0.5}), *STEPS[:2], ('"}', 0.5, {})]
CALL = {"type": "function", "function": {"name": "f", "arguments": '{"mood": "very good"}'}}
# An answer, a refusal, and the answer's probabilities.
FORMATS = {
    "chat": (CHAT, REFUSAL, SCORED),
    "chat batch": (batch(CHAT), batch(REFUSAL), SCORED),
    "json": (chat('{"label":"very good"}', {"content": entries(steps=IN_JSON)}), REFUSAL, SCORED),
    "stated": (chat('```json\n{"answer": "Very good", "confidence": 0.6}\n```'), REFUSAL, SCORED),
    "tool": (chat("Let me see", tool_calls=[CALL]), REFUSAL, BARE),
    "votes": ({"choices": [chat(t)["choices"][0] for t in [*CLASSES, TEXT, TEXT]]}, REFUSAL, SCORED),
    "responses": (
        responses({"type": "output_text", "text": TEXT, "logprobs": entries()}),
        responses({"type": "refusal", "refusal": "No"}),
        SCORED,
    ),
    "completions": (completion(), {"choices": [{"text": "", "logprobs": None}]}, SCORED),
    "anthropic": (anthropic(*BLOCKS), anthropic(), BARE),
    "anthropic batch": (
        {"custom_id": "r", "result": {"type": "succeeded", "message": anthropic(*BLOCKS)}},
        {"custom_id": "s", "result": {"type": "succeeded", "message": anthropic()}},
        BARE,
    ),
    "anthropic tool": (anthropic({"type": "tool_use", "input": {"label": TEXT}}), anthropic(), BARE),
    "gemini": (gemini(), BLOCKED, SCORED),
    "gemini batch": ({"key": "r", "response": gemini()}, {"key": "s", "response": BLOCKED}, SCORED),
    "ollama chat": (
        {
            "model": "m",
            "message": {"role": "assistant", "content": TEXT},
            "done": True,
            "logprobs": entries(),
        },
        {"model": "m", "message": {"role": "assistant", "content": "Sorry"}, "done": True},
        SCORED,
    ),
    "ollama generate": (
        {"model": "m", "response": f"<think>bad</think>\n{TEXT}", "done": True},
        {"model": "m", "response": "", "done": True},
        BARE,
    ),
}


def lines(tmp_path, records):
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_each_api_gives_the_answer_the_refusal_and_the_scores(tmp_path, name):
    *records, chances = FORMATS[name]
    read = sg.read_predictions(lines(tmp_path, [record | {"label": "bad"} for record in records]))
    assert read.labels.tolist() == ["bad", "bad"]
    from_frame = sg.read_predictions(pd.DataFrame(records), classes=CLASSES).predictions
    for found in (
        read.predictions.aligned(CLASSES),
        from_frame,
        sg.Predictions(decisions=records, classes=CLASSES),
    ):
        assert found.decisions.tolist() == [2, -2]
        np.testing.assert_allclose(found.probabilities[0], chances, atol=0.002)


@pytest.mark.parametrize(
    "failure",
    [
        {"custom_id": "f", "response": None, "error": {"code": "batch_expired", "message": "Too late"}},
        {"custom_id": "f", "response": {"status_code": 429, "body": {}}},
        {"custom_id": "f", "result": {"type": "expired"}},
        {"response": "ve", "done": False},
    ],
)
def test_a_request_that_failed_is_no_answer_and_no_mistake(tmp_path, failure):
    path = lines(tmp_path, [batch(CHAT), failure])
    with pytest.raises(sg.InputError, match="line 2 is a request that failed"):
        sg.read_predictions(path)
    read = sg.read_predictions(path, skip_bad=True, classes=CLASSES)
    assert (read.skipped, read.predictions.decisions.tolist()) == (1, [2])
    assert [each.code for each in answer_notices(read.predictions)] == ["batch_order"]


@pytest.fixture
def read(tmp_path):
    def from_text(content, **options):
        (tmp_path / "log.csv").write_text(content)
        return sg.read_predictions(tmp_path / "log.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "content",
    [
        "Answer;confidence;label\nYES.;0,75;yes\nI refuse;;no\n",
        "vote_1,vote_2,vote_3,vote_4,label\nyes,no,Yes,yes,yes\n?,?,no,,no\n",
        'prediction,votes,label\nyes,"[""yes"",""no"",""yes"",""yes""]",yes\n,,no\n',
        f"logprob_no,logprob_yes,label\n-inf,{log(0.75)},yes\n,,no\n",
        f'answer,logprobs,label\nyes,"{{""Y"": {log(0.75)}, ""No"": {log(0.25)}}}",yes\nSorry,,no\n',
    ],
)
def test_a_table_may_hold_a_confidence_votes_or_log_probabilities(read, content):
    found = read(content).predictions
    assert (found.classes, found.decisions.tolist()) == (("no", "yes"), [1, -2])
    np.testing.assert_allclose(found.probabilities, [[0.25, 0.75], [0.5, 0.5]], atol=0.002)


def test_whole_numbers_are_classes_unless_the_task_says_otherwise(read):
    content = "prediction,label\n1,1\n2,3\n3,2\n"
    [notice] = answer_notices(read(content).predictions)
    assert 'task="regression"' in notice.message
    assert read(content, task="regression").predictions.values.tolist() == [1, 2, 3]


def test_a_class_may_be_at_minus_infinity_among_logged_log_probabilities(read):
    np.testing.assert_allclose(
        read("logit_a,logit_b\n-inf,-0.1\n").predictions.probabilities, [[0, 1]], atol=1e-9
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "prediction\n" + "".join(f"Once upon a time there were {n} bears\n" for n in range(12)),
            "MeanAudit",
        ),
        ("prediction,confidence,x_min,y_min\ncar,0.9,1,2\n", "MeanAudit"),
        ('prediction,label\n"[""a"",""b""]","[""a""]"\n', "p_<tag>"),
        ("prediction,confidence\nyes,85\n", "line 2: expected a confidence from 0 to 1"),
        ("prediction,label\n0,ham\n1,spam\n", "class's name"),
        ("answer,logprobs\nyes,[1]\n", "line 2 is not laid out"),
        ("prediction,label\n" + "".join(f"{n},{n}\n" for n in range(30)), 'task="regression"'),
    ],
)
def test_what_is_no_log_of_answers_is_refused(read, content, cause):
    with pytest.raises(sg.InputError, match=cause):
        read(content)
