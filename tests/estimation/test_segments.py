import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main


def sample(seed, rows, shares=(1 / 3, 1 / 3, 1 / 3), strength=3.0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, rows, p=shares)
    return 3 * (strength * np.eye(3)[labels] + rng.normal(size=(rows, 3))), labels


@pytest.fixture(scope="module")
def leaflet():
    logits, labels = sample(0, 1500)
    return sg.fit_predictions(sg.Predictions(logits=logits), labels, budget=10)


@pytest.fixture(scope="module")
def log():
    sites = {
        "good": sample(1, 900),
        "tiny": sample(2, 4),
        "bad": sample(3, 500, strength=0.5),
        "": sample(4, 300),
    }
    return pd.concat(
        pd.DataFrame(logits).add_prefix("logit_").assign(site=name) for name, (logits, _) in sites.items()
    ).reset_index(drop=True)


def test_segments_come_worst_first_each_with_its_verdict(leaflet, log):
    result = leaflet.estimate_predictions(log, segments="site", require=0.8)
    worst, *_, last = result.segments
    assert {part.name: part.rows for part in result.segments} == {
        "bad": 500,
        "good": 900,
        "(missing)": 300,
        "tiny": 4,
    }
    assert (worst.name, last.name) == ("bad", "tiny")
    assert worst.accuracy < 0.85 < 0.9 < result.segments[1].accuracy <= result.segments[2].accuracy
    strict = leaflet.estimate_predictions(log, segments="site", require=worst.high + 0.001)
    assert strict.segments[0].verdict == "reject"
    assert "'bad'" in next(notice.message for notice in strict.warnings if notice.code == "segment_rejected")


def test_a_small_segment_says_so_and_the_whole_is_unchanged(leaflet, log):
    result = leaflet.estimate_predictions(log, segments=log.site, require=0.8)
    tiny = result.segments[-1]
    assert (tiny.accuracy, tiny.verdict, tiny.warnings[0].code) == (None, "label", "segment_too_small")
    assert "Too small" in str(result)
    assert result.accuracy == pytest.approx(leaflet.estimate_predictions(log).accuracy)


def test_a_rare_segment_survives_sampling(leaflet, log):
    segments = leaflet.estimate_predictions(log, segments="site", max_rows=100).segments
    assert {part.name: part.rows for part in segments}["tiny"] == 4


@pytest.mark.parametrize("class_shares", [None, [1, 1, 1]])
def test_healthy_segments_in_other_class_shares_are_not_blamed(leaflet, class_shares):
    mixes = [(0.8, 0.2, 0), (0.2, 0.8, 0), (0, 0, 1)]
    logits, labels = map(np.concatenate, zip(*(sample(5, 500, mix) for mix in mixes), strict=True))
    numbers = np.repeat([0, 1, 2], 500)
    result = leaflet.estimate_predictions(
        sg.Predictions(logits=logits), segments=numbers, class_shares=class_shares
    )
    for part in result.segments:
        truth = (logits.argmax(axis=1) == labels)[numbers == int(part.name)].mean()
        assert part.low <= truth <= part.high
        assert part.name == "2" or part.accuracy == pytest.approx(truth, abs=0.04)


def test_the_costliest_segment_is_the_worst(leaflet, log):
    segments = leaflet.estimate_predictions(log, segments="site", metric="cost", costs=1 - np.eye(3)).segments
    assert segments[0].name == "bad"
    assert segments[0].metrics["cost"].value == pytest.approx(1 - segments[0].accuracy)


def test_values_follow_their_rows_when_bad_ones_are_skipped(leaflet):
    logits = sample(6, 100)[0]
    logits[:20] = np.nan
    result = leaflet.estimate_predictions(
        sg.Predictions(logits=logits, skip_bad=True), segments=["a"] * 50 + ["b"] * 50
    )
    assert {part.name: part.rows for part in result.segments} == {"a": 30, "b": 50}


def test_a_column_of_the_data_gives_the_segments_whether_or_not_the_model_reads_it():
    points, labels = sample(7, 300)
    x = pd.DataFrame(points, columns=list("abc")).assign(shift=np.arange(300) % 2)
    model = LogisticRegression().fit(x, labels)
    leaflet, new = sg.fit(model, x, labels, budget=5), x.assign(site=np.repeat(["n", "s"], [100, 200]))
    for column, expected in {"site": {"n": 100, "s": 200}, "shift": {"0": 150, "1": 150}}.items():
        segments = leaflet.estimate(model, new, segments=column).segments
        assert {part.name: part.rows for part in segments} == expected


@pytest.mark.parametrize(
    ("segments", "words"),
    [(["a"] * 5, "each of the 1,704 rows"), ("ward", "ward"), (range(1704), "at most 1,000")],
)
def test_bad_segments_are_refused(leaflet, log, segments, words):
    with pytest.raises(sg.InputError, match=words):
        leaflet.estimate_predictions(log, segments=segments)


def test_the_command_estimates_by_a_column(leaflet, log, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leaflet.save("a.leaflet")
    log.to_csv("new.csv", index=False)
    with pytest.raises(SystemExit) as stopped:
        main(
            [
                "estimate",
                "a.leaflet",
                "--predictions",
                "new.csv",
                "--by",
                "site",
                "--max-rows",
                "300",
                "--json",
            ]
        )
    segments = json.loads(capsys.readouterr().out)["segments"]
    assert stopped.value.code == 0
    assert [(part["name"], part["rows"]) for part in (segments[0], segments[-1])] == [
        ("bad", 500),
        ("tiny", 4),
    ]
