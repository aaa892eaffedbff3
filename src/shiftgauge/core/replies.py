"""What a language model said about one row: from plain text, or from the JSON that a chat API returns.

Keys are read in snake case, since Gemini's REST API and its Python client spell them differently.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from shiftgauge.core.classes import name_of

Paths = tuple[tuple[str, float], ...]
"""Ways in which an answer could have begun, each with its log-probability."""

ANSWER_KEYS = ("answer", "prediction", "label", "class", "category", "classification", "decision")
ENVELOPES = ("choices", "candidates", "output", "outputs", "content", "message", "response", "result", "body")
"""The keys under which the APIs keep an answer."""

_FAILED = ("errored", "canceled", "cancelled", "expired", "failed", "queued", "in_progress")
_NO_ANSWERS = ("reasoning", "thinking", "redacted_thinking")
_THOUGHT, _FENCE = re.compile(r"\A.*</think>", re.DOTALL), re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)
_MOST_TOKENS, _UNLIKELY = 8, -20.0


class Reply(NamedTuple):
    votes: tuple[str, ...] = ()
    """The answer, or each of several to the same prompt."""
    paths: Paths = ()
    confidence: float = math.nan
    failure: str = ""
    """Why the request never reached the model."""


def reply_in(cell: Any) -> Reply:
    """From a text, a list of votes, a response, or a line of a batch's results.

    >>> reply_in({"choices": [{"message": {"content": '{"label": "spam", "confidence": 0.8}'}}]})[::2]
    (('spam',), 0.8)
    """
    cell = decoded(cell)
    if isinstance(cell, Mapping):
        record = {_snake(key): value for key, value in cell.items() if value is not None}
        return _from_fields(record) if _is_answer(record) else _from_record(record)
    if not isinstance(cell, list):
        return Reply((name_of(cell),))
    replies = [reply_in(vote) for vote in cell if vote is not None]
    return replies[0] if len(replies) == 1 else Reply(tuple(vote for each in replies for vote in each.votes))


def decoded(cell: Any) -> Any:
    """Plain lists and mappings, in place of JSON text, arrays and the clients' objects."""
    if isinstance(cell, str):
        text = _THOUGHT.sub("", cell).strip() if "</think>" in cell else cell.strip()
        text = _FENCE.sub(r"\1", text).strip() if text.startswith("```") else text
        try:
            return json.loads(text) if text[:1] in ("{", "[") else text
        except (ValueError, RecursionError):
            return text
    if hasattr(cell, "model_dump"):
        return cell.model_dump()
    return list(cell) if isinstance(cell, tuple) else cell.tolist() if hasattr(cell, "tolist") else cell


def _snake(key: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)).lower()


def _is_answer(record: dict[str, Any]) -> bool:
    """JSON that the model wrote. Its other keys may be any, so they are no envelopes."""
    marks = {"choices", "candidates", "output", "outputs", "response", "result", "model", "role"}
    marks |= {"prompt_feedback", "custom_id", "key", "request", "status_code"}
    enveloped = record.keys() & marks or any(isinstance(record.get(k), Mapping) for k in ("error", "message"))
    return bool(record.keys() & ANSWER_KEYS) and not enveloped


def _from_record(record: dict[str, Any]) -> Reply:
    if failure := _failure(record):
        return Reply(failure=failure)
    for key in ("choices", "candidates", "outputs"):
        if key in record:
            return reply_in(record[key])
    if (reply := _said(record)) is None:
        return _from_fields(record)
    steps = _steps(record.get("logprobs") or record.get("logprobs_result"))
    return reply._replace(paths=_paths(steps, reply.votes[0])) if steps and len(reply.votes) == 1 else reply


def _failure(record: dict[str, Any]) -> str:
    if error := record.get("error"):
        return str(error.get("message", error) if isinstance(error, Mapping) else error)[:100]
    if name_of(record.get("status_code", 200)) != "200":
        return f"status {record['status_code']}"
    if "request" in record and record.get("status") and not decoded(record.get("response")):  # Vertex AI
        return str(record["status"])[:100]
    if record.get("done") is False or "delta" in record:
        return "this is one piece of a streamed answer"
    return next((str(record[key]) for key in ("type", "status") if record.get(key) in _FAILED), "")


def _said(record: dict[str, Any]) -> Reply | None:
    """The first part that holds an answer. A refusal, or a blocked prompt, has none or says so."""
    if record.get("type") in _NO_ANSWERS or record.get("thought") is True:
        return Reply()
    # A call of a tool comes first, since the words beside it only introduce it.
    tools = ("tool_calls", "function", "function_call", "arguments", "args")
    keys = (*tools, *(["input"] if record.get("type") == "tool_use" else []), *ENVELOPES, "parts", "text")
    found = [key for key in (*keys, "refusal") if key in record]
    for key in found:
        part = decoded(record[key])
        blocks = part if isinstance(part, list) and all(isinstance(b, Mapping) for b in part) else [part]
        blocks = [block for block in blocks if _is_call(block)] or blocks
        replies = [reply for reply in map(reply_in, blocks) if any(reply.votes) or reply.failure]
        if replies:
            return replies[-1]
    return Reply() if found or record.keys() & {"role", "finish_reason", "prompt_feedback"} else None


def _is_call(block: Any) -> bool:
    kinds = ("tool_use", "function_call", "functionCall")
    return isinstance(block, Mapping) and (block.get("type") in kinds or any(map(block.get, kinds)))


def _from_fields(record: dict[str, Any]) -> Reply:
    """An answer in JSON, as in {"label": "spam", "confidence": 0.8}."""
    confidence = record.get("confidence")
    fields = {
        key: value for key, value in record.items() if not re.match("confidence|reason|explanation", key)
    }
    key = next(
        (key for key in ANSWER_KEYS if key in fields), next(iter(fields)) if len(fields) == 1 else None
    )
    if key is None or isinstance(fields[key], Mapping | list):
        return Reply((json.dumps(record, default=str) if record else "",))
    if math.isnan(stated := _number(confidence)) and name_of(confidence):
        raise TypeError(f"its confidence is {confidence!r:.40}, and no number from 0 to 1")
    return Reply((name_of(fields[key]),), confidence=stated)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


class _Step(NamedTuple):
    token: str
    chance: float
    others: Paths


def _pair(entry: Any) -> tuple[str, float]:
    if not isinstance(entry, Mapping):
        return name_of(entry[0]), _number(entry[1])
    # Protocol buffers leave out a number that is 0.
    keys = ("logprob", "logProbability", "log_probability")
    return name_of(entry.get("token")), _number(next((entry[key] for key in keys if key in entry), 0))


def _pairs(entries: Any) -> Paths:
    return tuple(map(_pair, entries.items() if isinstance(entries, Mapping) else entries or ()))


def _steps(logs: Any) -> list[_Step]:
    """Each generated token, with the likeliest ones in its place."""
    if isinstance(logs := decoded(logs), Mapping):
        logs = {_snake(key): value for key, value in logs.items() if value is not None}
        if "chosen_candidates" in logs:
            tops = [top.get("candidates") for top in logs.get("top_candidates", ())]
            return _zipped(logs["chosen_candidates"], tops)
        if "token_logprobs" in logs:
            return _zipped(
                zip(logs["tokens"], logs["token_logprobs"], strict=False), logs.get("top_logprobs", ())
            )
        logs = logs.get("content")
    if not isinstance(logs, list) or not all(isinstance(entry, Mapping) for entry in logs):
        return []
    return _zipped(logs, [entry.get("top_logprobs") for entry in logs])


def _zipped(chosen: Iterable[Any], tops: Sequence[Any]) -> list[_Step]:
    return [_Step(*_pair(one), _pairs(tops[at] if at < len(tops) else ())) for at, one in enumerate(chosen)]


def _paths(steps: Sequence[_Step], answer: str) -> Paths:
    """The answer itself, and each way to leave it. Classes may differ only in a later token."""
    text = "".join(step.token for step in steps)
    # The answer follows any reasoning, and in JSON it stands in quotes.
    written_as = answer.lower() if answer in ("True", "False") and answer not in text else answer
    start = text.rfind(f'"{answer}"') + 1 or max(text.rfind(written_as), 0)
    paths, written, chance, taken = [], "", 0.0, 0
    for step in steps:
        if len(written) >= start + len(answer.rstrip(".")) or taken == _MOST_TOKENS:
            break
        if len(written + step.token) > start:
            lead = written[start:]
            paths += [(lead + token, chance + log) for token, log in step.others if token != step.token]
            chance, taken = chance + step.chance, taken + 1
        written += step.token
    if not math.isfinite(chance) or chance > 1e-3:
        raise TypeError("a log-probability is missing or above 0")
    return ((answer, chance), *(path for path in paths if path[1] > _UNLIKELY))


def paths_in(cell: Any, answer: str) -> Paths:
    """From {token: log-probability}, a list of such pairs, or a response's own `logprobs`."""
    cell = decoded(cell)
    if isinstance(cell, Mapping):
        nested = any(isinstance(value, list) for value in cell.values())
    elif isinstance(cell, list):
        nested = any(isinstance(entry, Mapping) and "top_logprobs" in entry for entry in cell)
    elif name_of(cell):
        raise TypeError("it is no list or mapping")
    else:
        return ()
    return _paths(_steps(cell), answer) if nested else _pairs(cell)
