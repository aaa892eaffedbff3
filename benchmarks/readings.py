"""The signals of every benchmark pair under every tier of evidence, as one cached table.

Beside each target as it is ("real"), the table has the target resampled to class shares from a
Dirichlet(2) ("reshared") and 50 of its rows ("small"). Delete `.cache/readings` after changing a signal.
"""

import zlib
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from benchmarks.cases import CACHE, cases
from shiftgauge.core.sampling import with_shares
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.estimation.explanations import Explanations

TIERS = ("pair", "model", "scores", "pair+shares", "model+shares", "scores+shares")
TITLES = {
    "pair": "The model and a second one",
    "model": "The model alone",
    "scores": "Logged scores alone",
    "pair+shares": "Both models and the class shares",
    "model+shares": "The model and the class shares",
    "scores+shares": "Logged scores and the class shares",
}


def assess(case, domain, tier):
    """The product's own reading of a target. Its labels only give the class shares, where those are known."""
    base, known, _ = tier.partition("+")
    leaflet = case.logged_leaflet if base == "scores" else case.leaflet
    return Assessment(leaflet._contents, domain.given(base), domain.shares if known else None)


def _variants(domain):
    rng, count = np.random.default_rng(zlib.crc32(domain.name.encode())), len(domain.labels)
    shares = rng.dirichlet(np.full(len(domain.shares), 2.0))
    yield "real", domain
    yield "reshared", domain.take(with_shares(domain.labels, shares, count // 2, rng))
    yield "small", domain.take(rng.choice(count, 50, replace=False))


def _rows(case):
    for target in case.domains:
        for variant, domain in _variants(target):
            for tier in TIERS:
                assessment = assess(case, domain, tier)
                evidence = assessment.evidence
                yield {
                    "family": case.family,
                    "source": case.source,
                    "target": domain.name,
                    "variant": variant,
                    "tier": tier,
                    "truth": domain.accuracy,
                    **{f"signal {name}": value for name, value in evidence.signals.items()},
                    **{f"source {name}": evidence.source_signals[name] for name in evidence.signals},
                    **asdict(assessment.accounts),
                }


def readings(families=None):
    tables = []
    for case in cases(families):
        path = CACHE / "readings" / f"{case.family}-{case.source}.parquet"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            pd.DataFrame(_rows(case)).to_parquet(path)
        tables.append(pd.read_parquet(path))
    return pd.concat(tables, ignore_index=True)


def accounts_in(table):
    """The table's rows as one `Explanations` of arrays."""
    return Explanations(**{field.name: table[field.name].to_numpy() for field in fields(Explanations)})
