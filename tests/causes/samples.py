"""Customers, and a model of them that is right by construction."""

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg


def model(x):
    age, income = (pd.to_numeric(x[name], errors="coerce") for name in ("age", "income"))
    odds = (age.fillna(40) - 40) / 6 + (income.fillna(25_000) - 25_000) / 20_000 + 0.02 * x["visits"]
    second = expit((odds + (x["city"] == "Lyon") - 0.4).to_numpy(dtype=float))
    return np.column_stack([1 - second, second])


def customers(seed, rows=1500):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "noise": rng.normal(size=rows),
            "income": rng.lognormal(10, 0.5, rows),
            "age": rng.normal(40, 10, rows),
            "visits": rng.poisson(1, rows),
            "city": rng.choice(["Lyon", "Paris", "Nice"], rows),
        }
    )
    return x, (rng.random(rows) < model(x)[:, 1]).astype(int)


def logged(x):
    return sg.Predictions(probabilities=model(x), inputs=x)


def as_log(x, **more):
    return x.assign(p_1=model(x)[:, 1], **more)


def found(result):
    return [(cause.name, cause.kind) for cause in result.causes]
