"""The one function that gives a verdict."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftgauge.estimation.verdicts import Claim, decide, worded
from shiftgauge.tasks import CLASSIFICATION

ACCURACY = CLASSIFICATION.headline
ERROR = replace(ACCURACY, kind="error", title="error", higher_is_better=False)


@pytest.mark.parametrize(
    ("claims", "verdict", "qualified"),
    [
        ([], "label", False),
        ([Claim(0.8, 0.9)], "deploy", False),
        ([Claim(0.7, 0.8)], "label", False),
        ([Claim(0.82, 0.9), Claim(0.79, 0.79, "exact")], "reject", False),
        ([Claim(0.5, 0.7), Claim(0.0, 1.0, "guaranteed")], "reject", False),
        ([Claim(0.5, 0.7), Claim(0.81, 0.95, "guaranteed")], "deploy", True),
        ([Claim(0.9, 0.95), Claim(0.6, 0.85, "guaranteed")], "label", False),
        ([Claim(0.82, 0.9, require=0.95)], "reject", False),
    ],
)
def test_the_surest_claim_that_decides_gives_the_verdict(claims, verdict, qualified):
    decision = decide(ACCURACY, claims, 0.8)
    assert (decision.verdict, bool(decision.reservations)) == (verdict, qualified)


def test_a_rejected_segment_and_an_objection_are_named():
    parts = {"lyon": Claim(0.5, 0.6), "nice": Claim(0.7, 0.9)}
    decision = decide(ACCURACY, [Claim(0.82, 0.9)], 0.8, segments=parts, objections=["An alarm stands."])
    assert decision.reservations == ("It misses the requirement in the segment 'lyon'.", "An alarm stands.")
    assert worded(decision.verdict, decision.reservations) == "deploy with reservations"


SHARES = st.integers(0, 16).map(lambda n: n / 16)
REQUIREMENTS = st.none() | SHARES


@st.composite
def claims(draw, kinds=("exact", "guaranteed", "empirical")):
    kind, (low, high) = draw(st.sampled_from(kinds)), sorted([draw(SHARES), draw(SHARES)])
    return Claim(high if kind == "exact" else low, high, kind, draw(REQUIREMENTS))


def mirrored(claim):
    return Claim(
        1 - claim.high, 1 - claim.low, claim.kind, None if claim.require is None else 1 - claim.require
    )


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(claims(), max_size=3, unique_by=lambda claim: claim.kind),
    st.dictionaries(st.sampled_from("ab"), claims(["empirical"])),
    st.lists(st.just("An alarm stands."), max_size=1),
)
def test_any_mix_of_evidence_keeps_the_order_and_no_plain_deploy_stands_beside_a_rejection(mix, parts, alarm):
    decision = decide(ACCURACY, mix, segments=parts, objections=alarm)
    require = max((claim.require for claim in mix if claim.require is not None), default=None)
    assert decision.require == require
    if require is None:
        assert decision.verdict is None
        return
    says = {c.kind: "deploy" if c.low >= require else "reject" if c.high < require else None for c in mix}
    by_kind = {claim.kind: claim for claim in mix}
    if {"guaranteed", "empirical"} <= set(by_kind) and by_kind["guaranteed"].excludes(by_kind["empirical"]):
        says["empirical"] = None
    assert decision.verdict == (
        says.get("exact") or says.get("guaranteed") or says.get("empirical") or "label"
    )
    against = bool(alarm) or any(claim.high < require for claim in [*mix, *parts.values()])
    assert bool(decision.reservations) == (decision.verdict == "deploy" and against)
    assert decide(ERROR, [mirrored(claim) for claim in reversed(mix)]).verdict == decision.verdict
